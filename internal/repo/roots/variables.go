package roots

import (
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// variableFiles returns the automatically loaded var files in dirs, followed by the var files in the settings. Later
// files override earlier files.
func (r *evaluation) variableFiles(dirs ...string) (files []*file) {
	for _, dir := range dirs {
		for _, name := range hclfile.AutoLoaded(r.repo.list(dir)) {
			files = append(files, r.repo.parse(name))
		}
	}
	settings := r.root.Settings
	for i := range len(settings.VarFiles) + 1 {
		for _, v := range settings.Vars {
			if v.After == i {
				files = append(files, variableFile(v))
			}
		}
		if i < len(settings.VarFiles) && !path.IsAbs(settings.VarFiles[i]) {
			files = append(files, r.repo.parse(path.Join(r.root.Path, settings.VarFiles[i])))
		}
	}
	return files
}

// rootModule is the module that an engine runs, with the sources of its variables.
type rootModule struct {
	scope
	// inputs are Terragrunt's inputs. Any var file overrides them.
	inputs value
}

func (r *evaluation) newRootModule(m *module, varFiles []*file, inputs value) rootModule {
	s := r.scope(m, func(name string) (value, bool) {
		for _, f := range slices.Backward(varFiles) {
			if f.body.Attributes[name] != nil {
				return r.emptyScope().attribute(f.body.Attributes, name), true
			}
		}
		input := inputs.field(name)
		return input, !input.isNull()
	})
	s.isRoot = true
	s.varFiles = varFiles
	return rootModule{scope: s, inputs: inputs}
}

// emptyScope returns a scope in which nothing is defined.
func (r *evaluation) emptyScope() scope {
	return r.newRootModule(&module{dir: r.workdir}, nil, null).scope
}

// plain returns the root's folder as the engine loads it without Terragrunt.
func (r *evaluation) plain() rootModule {
	return r.newRootModule(r.repo.module(r.root.Path, r.root.binary()), r.variableFiles(r.root.Path), null)
}

// loadRootModules returns the module that a root runs. A unit has one module for each possible source.
func loadRootModules(fsys fs.FS, root Root) []rootModule {
	r := newRepository(fsys, Options{}).newEvaluation(root)
	if root.Engine == terragrunt {
		return r.unit(root.Path, r.repo.unitFileIn(root.Path), null).rootModules()
	}
	return []rootModule{r.plain()}
}

// Ephemeral maps each variable that the root declares to whether it is ephemeral.
func Ephemeral(fsys fs.FS, root Root) (declared map[string]bool) {
	declared = map[string]bool{}
	for _, t := range loadRootModules(fsys, root) {
		for name, attributes := range t.module.variables {
			declared[name] = t.attribute(attributes, "ephemeral").is("true")
		}
	}
	return declared
}

// Fixed returns the sorted names of the variables whose values are fixed in a saved plan: all that are not ephemeral.
func Fixed(fsys fs.FS, root Root) (names []string) {
	for name, ephemeral := range Ephemeral(fsys, root) {
		if !ephemeral {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// SensitiveValues returns the sorted strings and numbers that are given for the root's sensitive variables: as a
// default, in a file, as an input or in an environment. It includes overridden values. They are used to redact the
// output of a failed plan, where nothing is marked as sensitive.
func SensitiveValues(fsys fs.FS, root Root, env map[string]string, more ...map[string]string) []string {
	var values []string
	for _, t := range loadRootModules(fsys, root) {
		for name, attributes := range t.module.variables {
			if !t.attribute(attributes, "sensitive").is("true") {
				continue
			}
			values = append(values, t.allGiven(name, env["TF_VAR_"+name])...)
			for _, other := range more {
				if given := other["TF_VAR_"+name]; given != "" {
					values = append(values, t.allGiven(name, given)...)
				}
			}
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

func (t rootModule) allGiven(name, fromEnv string) []string {
	values := []string{fromEnv}
	collect := func(v value) {
		v.leaves("", func(_, text string) {
			if text != "true" && text != "false" && !hasHole(text) {
				values = append(values, text)
			}
		})
	}
	// Each source gets its own fuel, so that one costly value cannot hide the others.
	evaluate := func(attributes hclsyntax.Attributes) {
		fresh := newRepository(t.repo.fsys, Options{}).newEvaluation(t.root).emptyScope()
		collect(fresh.attribute(attributes, name))
	}
	collect(t.inputs.field(name))
	evaluate(hclsyntax.Attributes{name: t.module.variables[name]["default"]})
	for _, f := range t.varFiles {
		evaluate(f.body.Attributes)
		if f.broken {
			values = append(values, valuesInBrokenFile(f.source, name)...)
		}
	}
	if strings.ContainsAny(fromEnv, "[{") {
		evaluate(parseSource([]byte(name+" = "+strings.TrimSpace(fromEnv)+"\n"), native).body.Attributes)
	}
	return values
}

// valuesInBrokenFile returns the values on a variable's line in a file that does not parse. The engine's error message
// may quote that line.
func valuesInBrokenFile(source []byte, name string) (values []string) {
	line := regexp.MustCompile(`(?m)^[\s{]*"?` + regexp.QuoteMeta(name) + `\b"?[ \t]*[=:]?(.*)$`)
	for _, match := range line.FindAllSubmatch(source, -1) {
		rest := strings.TrimSpace(string(match[1]))
		pieces := strings.Split(rest, `"`)
		if len(pieces) == 1 && !strings.ContainsAny(rest, "[{") {
			values = append(values, rest)
		}
		for i := 1; i < len(pieces); i += 2 {
			values = append(values, pieces[i])
		}
	}
	return values
}
