package roots

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
)

// The code gives some values that a plan may replace, such as the default of a variable that the environment sets. A
// root's state, modules and dependencies are found with the values in the code. If any of those is in doubt, the root
// is traced again with each as "that, or unknown". The second trace only adds to the files that the root reads.

// doubts says which variables of a root module may get their values from outside the repository.
type doubts struct {
	config.Passed
	// placed names the variables in the placed var files that the root loads.
	placed []string
}

// traceDoubts traces the root again, if it has used a value that is in doubt.
func (t *tracer) traceDoubts(trace func()) {
	first := t.evaluation
	d := t.findDoubts()
	if first.exhausted || !slices.ContainsFunc(first.usedVariables, d.maySet) {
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

func (t *tracer) findDoubts() *doubts {
	d := &doubts{Passed: t.passed}
	for name, variables := range t.repo.options.PlacedVariables {
		if (Root{reads: t.reads}).loads(name) {
			d.placed = append(d.placed, variables...)
		}
	}
	return d
}

func (d *doubts) maySet(name string) bool {
	return slices.Contains(d.Variables, name) || slices.Contains(d.placed, name)
}

// orPassed returns v, which is the value that the code gives a root module's variable, or whatever may replace it.
func (s scope) orPassed(name string, v value) value {
	if s.doubts == nil {
		s.usedVariables = append(s.usedVariables, name)
		return v
	}
	// Any var file overrides the environment.
	inFile := slices.ContainsFunc(s.varFiles, func(f *file) bool { return f.body.Attributes[name] != nil })
	if slices.Contains(s.doubts.Variables, name) && !inFile || slices.Contains(s.doubts.placed, name) {
		return either(v, unknownFrom("var."+name))
	}
	return v
}
