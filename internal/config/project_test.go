package config

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

const sampleProject = `
roots:
  - {path: ./prod/*/, engine: tofu, workspace: blue, lock: "${A}", var_files: [../common.tfvars],
     watch: [templates/**, ../play], depends_on: [./net/]}
  - path: prod/old
    engine: terraform
    watch: []
  - {path: "*", lock: top-level}
ignore: [attic, "**/examples/**"]
rules:
  disposable: []
`

func TestProject(t *testing.T) {
	p, err := ParseProject(ProjectFile, []byte(sampleProject))
	if err != nil {
		t.Fatal(err)
	}
	same(t, Root{
		Path: "prod/old", Engine: "terraform", Workspace: "blue", Lock: "${A}", VarFiles: []string{"../common.tfvars"},
		DependsOn: []string{"net"}, Watch: []string{},
	}, p.Root("prod/old"))
	same(t, "tofu", p.Root("prod/web").Engine)
	same(t, Root{Path: "."}, p.Root("."))
	same(t, []string{}, p.Rules.Disposable)
	for path, want := range map[string]bool{
		"attic": true, "attic/a/b.tf": true, "m/examples": true, "attics": false, "prod/attic": false, ".": false,
	} {
		if p.Ignores(path) != want {
			t.Errorf("Ignores(%q) = %v", path, !want)
		}
	}
}

func TestEmptyProject(t *testing.T) {
	for _, text := range []string{"", "\n", "# nothing yet\n", "---\n", "roots:\nrules:\n", "{}"} {
		got, err := ParseProject(ProjectFile, []byte(text))
		if err != nil {
			t.Errorf("%q: %v", text, err)
		}
		same(t, Project{}, got)
	}
}

func TestProjectMistakes(t *testing.T) {
	multiplied := fmt.Sprintf("roots: [&r {path: a, watch: [%s]}%s]",
		strings.Repeat("a, ", 1000), strings.Repeat(", *r", 1000))
	for text, want := range map[string]string{
		"roots: [{path: a, version: newest}]": "" +
			"1: roots[0].version: expected a constraint",
		"roots: [{path: a, hooks: [b, b]}]": "" +
			"1: roots[0].hooks[1]: is listed twice",
		"roots: [{path: a, backend_config: [k=v, ../../x]}]": "" +
			"1: roots[0].backend_config[1]: leaves the repository",
		"roots: [{path: a, state: gitlab}]": "" +
			"1: roots[0].state_name: is required",
		"roots: [{path: a, state_name: a}]": "" +
			"1: roots[0].state_name: needs `state: gitlab`",
		"roots: [{path: 'env-[ab]', state: gitlab, state_name: a}]": "" +
			"1: roots[0].state_name: would give one state",
		"roots: [{path: a/*, state: gitlab, state_name: a}]": "" +
			"1: roots[0].state_name: would give one state",
		"roots: [{path: '*', state: gitlab}, {path: a, state_name: s}, {path: b, state_name: s}]": "" +
			"1: roots[2].state_name: is the state of a too",
		"roots:\n  - path: a\n    engine: opentofu": "" +
			`3: roots[0].engine: must be one of tofu, terraform, terragrunt; the nearest is "tofu"`,
		"roots:\n  - path: a\n    varfiles: [x]": "" +
			`3: roots[0].varfiles: unknown key; did you mean "var_files"?`,
		"roots:\n  - path: a\n    var_files: [../../x]": "" +
			"3: roots[0].var_files[0]: leaves the repository",
		"roots:\n  - path: a\n    workspace: -chdir=x": "" +
			"3: roots[0].workspace: expected letters",
		"roots:\n  - path: a/../..": "" +
			"2: roots[0].path: leaves the repository",
		"roots:\n  - &a {path: a, <<: *a}": "" +
			"2: with its aliases expanded",
		"roots:\n  - {path: a, <<: b}": "" +
			"2: roots[0]: expected keys with values",
		"roots:\n  - path:\u00a0a\n    lock: b": "" +
			"2: not valid YAML (mapping values are not allowed in this context): replace the no-break",
		"ignore:\n  -\n  - a": "" +
			"2: ignore[0]: the item is empty",
		"ignore: []\nrules\nroots: []": "" +
			"2: not valid YAML (could not find expected ':')",
		"ignore:\n  - 'a\n  - b\n": "2: not valid YAML",
		"roots: [{path: a, depends_on: [b/*]}]": "" +
			"1: roots[0].depends_on[0]: cannot be a glob",
		"ignore: [a]\n---\n---\nignore: [b]": "" +
			"4: a second YAML document",
		"ignore: [a, b\nrules: {}": "2: not valid YAML " +
			"(did not find expected ',' or ']')",
		"roots:\n  - lock: a": "" +
			"2: roots[0].path: is missing",
		"ignore:\n  - a\n  - /b": "" +
			"3: ignore[1]: must be a relative path",
		"ignore:\n  - a\\b": "" +
			"2: ignore[0]: contains a backslash",
		"ignore:\n  - **/x": "2: not valid YAML " +
			"(no anchor above has the name of this alias): quote a value that starts with *",
		"ignore:\n  - '!a'": "" +
			"2: ignore[0]: a glob cannot be negated",
		"ignore: ['" + strings.Repeat("{a,b}", 40) + "']": "" +
			"1: ignore[0]: has more than",
		"rules:\n  disposible: []": "" +
			`2: rules.disposible: unknown key; did you mean "disposable"?`,
		"rules:\n  severity:\n    replace: loud": "" +
			"3: rules.severity.replace: ",
		//nolint:misspell // The slip is the test.
		"rules:\n  severity:\n    replase: block": "" +
			"3: rules.severity.replase: there is no rule",
		"\nrules:\n  unstable: [x]": "3: rules.unstable",
		"ignore: " + strings.Repeat("[", 50_000): "" +
			"1: not valid YAML (exceeded max depth of 32)",
		strings.Repeat("- ", 50_000): "" +
			"1: not valid YAML (exceeded max depth of 32)",
		strings.Repeat("#", maxFileSize+1): "" +
			"1: the file is over",
		multiplied: "" +
			"1: with its aliases expanded",
	} {
		_, err := ParseProject("p.yaml", []byte(text))
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:"+want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("got  %v\nwant p.yaml:%s", err, want)
		}
	}
}

func TestDamagedFilesGetALine(t *testing.T) {
	const punctuation = "{}[]:,-?&*!|>'\"#%<\\\t\n "
	random, located := rand.New(rand.NewPCG(1, 2)), regexp.MustCompile(`^p\.yaml:[1-9]\d*: `)
	for range 5000 {
		text := []byte(sampleProject)
		for range 1 + random.IntN(4) {
			text[random.IntN(len(text))] = punctuation[random.IntN(len(punctuation))]
		}
		text = text[:1+random.IntN(len(text))]
		if _, err := ParseProject("p.yaml", text); err != nil && !located.MatchString(err.Error()) {
			t.Fatalf("%q: %v", text, err)
		}
	}
}
