package config

import (
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// Passed describes what `env` passes to the engine that can change which files a root reads. It has only names and
// paths, so an agent can send it.
type Passed struct {
	// Variables are the names of the TF_VAR_ variables, without that prefix.
	Variables []string `json:"variables,omitempty"`
	// Vars, VarFiles and BackendFiles come from -var, -var-file and -backend-config in the TF_CLI_ARGS variables.
	Vars         []string `json:"vars,omitempty"`
	VarFiles     []string `json:"var_files,omitempty"`
	BackendFiles []string `json:"backend_files,omitempty"`
}

// PassedTo returns what the root with this folder and name gets from `env`.
func (r Repo) PassedTo(id RootID) Passed {
	if r.Profile == nil {
		return passedBy(r.forID(id).Env)
	}
	if i := entryIndex(r.ProfileRoots, id); i >= 0 {
		return r.Profile.Roots[i].Passed
	}
	return r.Profile.Passed
}

// PassedToAny returns all that any root may get from `env`.
func (r Repo) PassedToAny() (all Passed) {
	if r.Profile == nil {
		for _, settings := range r.Variants() {
			all.add(passedBy(settings.Env))
		}
		return all
	}
	all.add(r.Profile.Passed)
	for _, root := range r.Profile.Roots {
		all.add(root.Passed)
	}
	return all
}

func (p *Passed) add(other Passed) {
	p.Variables = append(p.Variables, other.Variables...)
	p.Vars = append(p.Vars, other.Vars...)
	p.VarFiles = append(p.VarFiles, other.VarFiles...)
	p.BackendFiles = append(p.BackendFiles, other.BackendFiles...)
}

func passedBy(env map[string]string) (p Passed) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if variable, ok := strings.CutPrefix(name, "TF_VAR_"); ok {
			p.Variables = append(p.Variables, variable)
		} else if strings.HasPrefix(name, "TF_CLI_ARGS") {
			words, _ := shellwords.Parse(env[name]) // The engine uses this library too, and reports a mistake.
			p.addArguments(words)
		}
	}
	return p
}

func (p *Passed) addArguments(words []string) {
	for i, word := range words {
		flag, value, joined := strings.Cut(word, "=")
		if !joined && i+1 < len(words) {
			value = words[i+1]
		}
		name, _, isPair := strings.Cut(value, "=")
		switch flag = strings.Replace(flag, "--", "-", 1); {
		case value == "":
		case flag == "-var" && isPair:
			p.Vars = append(p.Vars, name)
		case flag == "-var-file":
			p.VarFiles = append(p.VarFiles, value)
		case flag == "-backend-config" && !isPair:
			p.BackendFiles = append(p.BackendFiles, value)
		}
	}
}

// PlacedVariables maps each var file that `files` puts in the checkout to the names of the variables that it sets.
func (r Repo) PlacedVariables() map[string][]string {
	if r.Profile != nil {
		return r.Profile.PlacedVariables
	}
	placed := map[string][]string{}
	for destination, source := range r.Files {
		if !hclfile.IsVariables(destination) || strings.HasPrefix(destination, "~/") {
			continue
		}
		text, _ := os.ReadFile(source) // A plan reports a file that cannot be read or parsed.
		attributes, _ := hclfile.Body(destination, text).JustAttributes()
		placed[destination] = slices.Sorted(maps.Keys(attributes))
	}
	return placed
}
