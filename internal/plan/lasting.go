package plan

import "slices"

// Lasting returns the changes that an apply would settle for good. It leaves out
// disposable objects, unstable attributes, and the changes that come of those attributes alone.
func Lasting(changes []Change, unstable []string) (lasting []Change) {
	for _, c := range changes {
		restless := func(path string) bool { return patterns(unstable).covers(c, path) }
		stable := slices.DeleteFunc(slices.Clone(c.Diff), func(a Attribute) bool { return restless(a.Path) })
		// What a provider computes follows from the attribute that differs.
		idle := len(stable) < len(c.Diff) && c.MovedFrom == "" && !c.Imported &&
			!slices.ContainsFunc(stable, func(a Attribute) bool { return a.Forces || a.After != NotKnown })
		// A tainted object is replaced with nothing to force it.
		explained := c.Action == Update || c.Action == Replace && len(c.ForcedBy) > 0
		if c.Diff = stable; !c.Disposable && (!idle || !explained) {
			lasting = append(lasting, c)
		}
	}
	return lasting
}

// covers reports whether a pattern names an attribute of an object, or what the attribute lies in.
func (p patterns) covers(c Change, path string) bool {
	resource := WithoutKeys(c.Address)
	for end := len(path); end > 0 && len(p) > 0; end-- {
		if end < len(path) && path[end] != '.' && path[end] != '[' {
			continue
		}
		if at := path[:end]; p.match(c.Address+"."+at, resource+"."+at, resource+"."+WithoutKeys(at), c.Type+"."+at) {
			return true
		}
	}
	return false
}

// UnstableIn returns the list to give Lasting for some changes: Unstable, as far as UnstableLimit allows.
func (o Options) UnstableIn(changes []Change) (unstable []string) {
	if o.UnstableLimit == nil {
		return o.Unstable
	}
	for _, c := range changes {
		for _, a := range c.Diff {
			if patterns(o.Unstable).covers(c, a.Path) && patterns(o.UnstableLimit).covers(c, a.Path) {
				unstable = append(unstable, c.Address+"."+a.Path)
			}
		}
	}
	return unstable
}
