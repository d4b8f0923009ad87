package config

import (
	"strings"
	"testing"
)

func TestNamedEntriesTakeGlobsButNotEachOther(t *testing.T) {
	p, err := ParseProject(ProjectFile, []byte(`
roots:
  - {name: prod, path: app, var_files: [prod.tfvars], parallelism: 1}
  - {name: dev, path: ./app/, workspace: dev}
  - {path: "*", lock: site, parallelism: 4}
  - {path: db, var_files: [main.tfvars]}
  - {name: db-copy, path: db, workspace: copy}
`))
	if err != nil {
		t.Fatal(err)
	}
	same(t, []Root{
		{Name: "prod", Path: "app", VarFiles: []string{"prod.tfvars"}, Lock: "site", Parallelism: 1},
		{Name: "dev", Path: "app", Workspace: "dev", Lock: "site", Parallelism: 4},
	}, p.RootsIn("app"))
	same(t, []Root{
		{Path: "db", VarFiles: []string{"main.tfvars"}, Lock: "site", Parallelism: 4},
		{Name: "db-copy", Path: "db", Workspace: "copy", Lock: "site", Parallelism: 4},
	}, p.RootsIn("db"))
	same(t, []Root{{Path: "net", Lock: "site", Parallelism: 4}}, p.RootsIn("net"))
}

func TestMistakesInNames(t *testing.T) {
	const state = "state: gitlab, state_name: s"
	for entries, want := range map[string]string{
		"{name: my prod, path: a}":                            "roots[0].name: expected ASCII letters",
		"{name: --all, path: a}":                              "roots[0].name: expected ASCII letters",
		"{name: prod/, path: a}":                              "roots[0].name: would be read as prod ",
		"{name: prod, path: a/*}":                             "roots[0].name: would name every root",
		"{name: p, path: a}, {name: p, path: b}":              "roots[1].name: is the name of roots[0] too",
		"{name: b, path: a}, {path: b}":                       "roots[0].name: is the path of roots[1]",
		"{name: " + strings.Repeat("n", 201) + ", path: a}":   "roots[0].name: is longer than",
		"{path: a, parallelism: 0}":                           "roots[0].parallelism: must be 1 or more",
		"{path: a, var_files: [x]}, {path: a, var_files: []}": "roots[1].var_files: differs from the value in roots[0]",

		"{name: x, path: a, " + state + "}, {name: y, path: a, " + state + "}": "" +
			"roots[1].state_name: is the state of x too",
	} {
		_, err := ParseProject("p.yaml", []byte("roots: ["+entries+"]"))
		if err == nil || !strings.HasPrefix(err.Error(), "p.yaml:1: "+want) {
			t.Errorf("%s: got %v, want %s", entries, err, want)
		}
	}
}

func TestAnAccentInAFolderMatchesInEitherForm(t *testing.T) {
	const composed, combining = "caf\u00e9", "cafe\u0301"
	for written, folder := range map[string]string{composed: combining, combining: composed} {
		project := Project{Roots: []Root{{Path: written, Workspace: "prod"}}, Ignore: []string{written + "/old"}}
		if project.Root(folder).Workspace != "prod" || !project.Ignores(folder+"/old") {
			t.Errorf("the repository's settings for %+q miss the folder %+q", written, folder)
		}
		if !(RootSettings{Path: written + "/**"}).Selects(RootID{Folder: folder, Name: folder}) {
			t.Errorf("the server's settings for %+q miss the folder %+q", written, folder)
		}
	}
}
