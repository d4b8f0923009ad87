package roots

import (
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// The code gives some values that a plan may replace, such as the default of a variable that the environment sets. A
// root's state, modules and dependencies are found with the values in the code. If any of those is in doubt, the root
// is traced again with each as "that, or unknown". The second trace only adds to the files that the root reads.

// doubts says which variables of a root module may get their values from outside the repository.
type doubts struct {
	config.Passed
	// placed names the variables in the placed var files that the root loads.
	placed []string
	// files are the VarFiles. all is true if one of them is outside the repository, and so may set any variable.
	files []*file
	all   bool
}

// traceDoubts ends a root's first trace, and traces the root again if it has used a value that is in doubt.
func (t *tracer) traceDoubts(trace func()) {
	first := t.evaluation
	d := t.tracePassed()
	inDoubt := first.mergedUnknown || slices.ContainsFunc(first.usedVariables, d.maySet)
	if first.exhausted || !inDoubt {
		return
	}
	t.evaluation = t.repo.newEvaluation(first.root)
	t.doubts = d
	// With a reserve of its own, this cannot use up the fuel that another root needs to find its state.
	t.reserve = &t.repo.doubtsReserve
	t.traced = 0
	clear(t.visits)
	trace()
	first.exhausted = t.exhausted
	t.evaluation = first
}

// tracePassed records the files that the engine's arguments name, and returns the root's doubts.
func (t *tracer) tracePassed() *doubts {
	d := &doubts{Passed: t.passed, all: slices.ContainsFunc(t.passed.VarFiles, path.IsAbs)}
	t.addArguments(d.BackendFiles, "its backend's configuration, named in TF_CLI_ARGS")
	for _, name := range t.addArguments(d.VarFiles, "its var file, named in TF_CLI_ARGS") {
		d.files = append(d.files, t.repo.parse(name))
	}
	for name, variables := range t.repo.options.PlacedVariables {
		if (Root{reads: t.reads}).loads(name) {
			d.placed = append(d.placed, variables...)
		}
	}
	return d
}

// addArguments records paths that are relative to the engine's working directory, and returns the files.
func (t *tracer) addArguments(names []string, reason string) (files []string) {
	for _, dir := range t.reads.workdirs {
		for _, name := range names {
			if !path.IsAbs(name) {
				files = sets.Add(files, t.addFile(place{dir, name}, reason))
			}
		}
	}
	return sets.Remove(files, "")
}

func (d *doubts) maySet(name string) bool {
	return slices.Contains(d.Variables, name) || d.mayOverride(name) || anySets(d.files, name)
}

// mayOverride reports whether a variable may get an unknown value even if a var file sets it.
func (d *doubts) mayOverride(name string) bool {
	return d.all || slices.Contains(d.Vars, name) || slices.Contains(d.placed, name)
}

func anySets(varFiles []*file, name string) bool {
	return slices.ContainsFunc(varFiles, func(f *file) bool { return f.body.Attributes[name] != nil })
}

// orPassed returns v, which is the value that the code gives a root module's variable, or whatever may replace it.
func (s scope) orPassed(name string, v value) value {
	if s.doubts == nil {
		s.usedVariables = append(s.usedVariables, name)
		return v
	}
	for _, f := range s.doubts.files {
		if f.body.Attributes[name] != nil {
			v = either(v, s.emptyScope().attribute(f.body.Attributes, name))
		}
	}
	// Any var file overrides the environment.
	isInFile := anySets(s.varFiles, name) || anySets(s.doubts.files, name)
	if slices.Contains(s.doubts.Variables, name) && !isInFile || s.doubts.mayOverride(name) {
		return either(v, unknownFrom("var."+name))
	}
	return v
}

// mergeInDoubt is merge for maps from the code, where the unknown keys of a map may replace those of an earlier map.
func (r *evaluation) mergeInDoubt(maps []value) value {
	maps = slices.Clone(maps)
	var later []value
	for i, v := range slices.Backward(maps) {
		if v.open != "" {
			later = append(later, value{open: v.open})
		}
		if len(later) > 0 && len(v.fields) > 0 {
			maps[i] = r.orReplaced(v, later)
		}
		if other, more := v.fields[otherKeys]; more {
			later = append(later, other)
		}
	}
	return merge(maps...)
}

// orReplaced returns a map in which each value may also be one of others.
func (r *evaluation) orReplaced(v value, others []value) value {
	r.mergedUnknown = true
	if r.doubts == nil || !r.spend(len(others)) {
		return v
	}
	other := either(others...)
	other.absent = other.absent || v.open != "" // If the map is unknown, it may also lack a key.
	if !r.spend((v.size + len(v.fields)*other.size) / 4) {
		return v
	}
	fields := make(map[string]value, len(v.fields))
	for key, field := range v.fields {
		fields[key] = either(field, other)
	}
	v.fields = fields
	return measured(v)
}
