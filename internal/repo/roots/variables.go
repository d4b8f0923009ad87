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

// variableFiles returns the files in dirs that set variables by themselves, and
// then those of the settings: the strongest last.
func (r *run) variableFiles(dirs ...string) (files []*file) {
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

// top is what an engine is run on: a module, and the sources of its variables.
type top struct {
	scope
	varFiles []*file
	// inputs are Terragrunt's, which are weaker than any file.
	inputs value
}

func (r *run) top(m *module, varFiles []*file, inputs value) top {
	return top{varFiles: varFiles, inputs: inputs, scope: r.scope(m, func(name string) (value, bool) {
		for _, f := range slices.Backward(varFiles) {
			if f.body.Attributes[name] != nil {
				return r.bare().attribute(f.body.Attributes, name), true
			}
		}
		input := inputs.field(name)
		return input, !input.isNull()
	})}
}

// bare is a scope in which nothing is defined.
func (r *run) bare() scope { return r.top(&module{dir: r.workdir}, nil, null).scope }

// plain sees the root's folder as the engine does without Terragrunt.
func (r *run) plain() top {
	return r.top(r.repo.module(r.root.Path, r.root.binary()), r.variableFiles(r.root.Path), null)
}

// open returns what a root runs. A unit's source may be one of several.
func open(fsys fs.FS, root Root) []top {
	r := newRepository(fsys, Options{}).newRun(root)
	if root.Engine == terragrunt {
		return r.unit(root.Path, r.repo.unitFileIn(root.Path), null).tops()
	}
	return []top{r.plain()}
}

// Ephemeral maps each variable that the root declares to whether it is ephemeral.
func Ephemeral(fsys fs.FS, root Root) (declared map[string]bool) {
	declared = map[string]bool{}
	for _, t := range open(fsys, root) {
		for name, attributes := range t.module.variables {
			declared[name] = t.attribute(attributes, "ephemeral").is("true")
		}
	}
	return declared
}

// Fixed lists, in order, the root's variables whose values a saved plan fixes: those that are not ephemeral.
func Fixed(fsys fs.FS, root Root) (names []string) {
	for name, ephemeral := range Ephemeral(fsys, root) {
		if !ephemeral {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// SensitiveValues returns, in order, the strings and numbers given for the
// root's sensitive variables: by default, in a file, as an input or in env,
// overridden or not. They are for redacting a plan that failed, and so has no marks.
func SensitiveValues(fsys fs.FS, root Root, env map[string]string) []string {
	var values []string
	for _, t := range open(fsys, root) {
		for name, attributes := range t.module.variables {
			if t.attribute(attributes, "sensitive").is("true") {
				values = append(values, t.allGiven(name, env["TF_VAR_"+name])...)
			}
		}
	}
	slices.Sort(values)
	return slices.DeleteFunc(slices.Compact(values), func(value string) bool { return value == "" })
}

func (t top) allGiven(name, fromEnv string) []string {
	values := []string{fromEnv}
	collect := func(v value) {
		v.leaves("", func(_, text string) {
			if text != "true" && text != "false" && !hasHole(text) {
				values = append(values, text)
			}
		})
	}
	// Each gets fuel of its own, so that a costly value hides no other.
	evaluate := func(attributes hclsyntax.Attributes) {
		fresh := newRepository(t.repo.fsys, Options{}).newRun(t.root).bare()
		collect(fresh.attribute(attributes, name))
	}
	collect(t.inputs.field(name))
	evaluate(hclsyntax.Attributes{name: t.module.variables[name]["default"]})
	for _, f := range t.varFiles {
		evaluate(f.body.Attributes)
		if f.broken {
			values = append(values, salvage(f.source, name)...)
		}
	}
	if strings.ContainsAny(fromEnv, "[{") {
		evaluate(parseSource([]byte(name+" = "+strings.TrimSpace(fromEnv)+"\n"), native).body.Attributes)
	}
	return values
}

// salvage reads a variable's line in a file that does not parse, which is the
// very line that the engine's error may quote.
func salvage(source []byte, name string) (values []string) {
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
