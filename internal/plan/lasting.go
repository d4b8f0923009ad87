package plan

import "slices"

// Lasting returns the changes that would not come back after an apply. It leaves out disposable objects, unstable
// attributes, and changes that only those attributes cause.
func Lasting(changes []Change, unstable []string) (lasting []Change) {
	for _, c := range changes {
		isUnstable := func(a Attribute) bool { return patterns(unstable).covers(c, a.Path) }
		stable := slices.DeleteFunc(slices.Clone(c.Diff), isUnstable)
		// Values that the provider computes are unknown only because the unstable attribute differs.
		onlyUnstable := len(stable) < len(c.Diff) && c.MovedFrom == "" && !c.Imported &&
			!slices.ContainsFunc(stable, func(a Attribute) bool { return a.Forces || a.After != NotKnown })
		// A tainted object is replaced although no attribute forces it.
		causedByDiff := c.Action == Update || c.Action == Replace && len(c.ForcedBy) > 0
		c.Diff = stable
		if !c.Disposable && (!onlyUnstable || !causedByDiff) {
			lasting = append(lasting, c)
		}
	}
	return lasting
}

// covers reports whether a pattern matches an attribute of an object, or a block that contains the attribute.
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

// UnstableIn returns the patterns to pass to Lasting for these changes: Unstable, limited by UnstableLimit.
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
