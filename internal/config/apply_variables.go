package config

import (
	"maps"
	"slices"
	"strings"
)

// ApplyVariables lists, in order, the input variables to which apply_env gives another value than env does.
// A saved plan fixes the value of every variable that is not ephemeral.
func (r Repo) ApplyVariables() (names []string) {
	for _, key := range slices.Sorted(maps.Keys(r.ApplyEnv)) {
		if name, isVariable := strings.CutPrefix(key, "TF_VAR_"); isVariable && r.ApplyEnv[key] != r.Env[key] {
			names = append(names, name)
		}
	}
	return names
}

// ChangedForApply returns the given variables that are also in ApplyVariables.
func (r Repo) ChangedForApply(variables []string) []string {
	return slices.DeleteFunc(r.ApplyVariables(), func(name string) bool { return !slices.Contains(variables, name) })
}
