package roots

import (
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func passing(passed config.Passed) Options {
	return Options{Passed: func(config.RootID) config.Passed { return passed }}
}

const readsItsSite = "variable \"site\" { default = \"dev\" }\nlocals { x = file(\"../env/${var.site}/v.yml\") }\n"

func TestAVariableFromTheEnvironment(t *testing.T) {
	repo := files{
		"default/m.tf": readsItsSite + "terraform {\n backend \"s3\" { key = var.site }\n}\n" +
			"module \"m\" { source = \"../modules/${var.site}\" }",
		"modules/dev/m.tf": "",
		"fixed/m.tf":       readsItsSite, "fixed/terraform.tfvars": `site = "lab"`,
		"unit/m.tf": readsItsSite, "unit/terragrunt.hcl": `inputs = { site = "lab" }`,
		"caller/m.tf": call("../modules/own"), "modules/own/m.tf": readsItsSite,
	}
	plain := Discover(repo.fs(), config.Project{})
	found := passing(config.Passed{Variables: []string{"site"}}).Discover(repo.fs(), config.Project{})
	for name, want := range map[string]string{
		"env/prod/v.yml": "default unit", "env/prod/w.yml": "", "modules/dev/m.tf": "default",
	} {
		if got := touched(found, name); got != want {
			t.Errorf("%s touches %q, want %q", name, got, want)
		}
	}
	for i, root := range found {
		if root.StateID != plain[i].StateID || root.Inputs(repo) != plain[i].Inputs(repo) {
			t.Errorf("%s has another state or other inputs", root.Name)
		}
	}
}

func TestAVarFileInTheArgumentsNamesAFile(t *testing.T) {
	repo := files{"r/m.tf": "variable \"p\" {}\nlocals { x = file(var.p) }", "all.tfvars": `p = "../ci/web.yml"`}
	found := passing(config.Passed{VarFiles: []string{"../all.tfvars"}}).Discover(repo.fs(), config.Project{})
	if got := touched(found, "ci/web.yml"); got != "r" {
		t.Errorf("touched %q", got)
	}
}

func TestAnUnknownMapInAMerge(t *testing.T) {
	const known = `{ init = "a.yml" }`
	for arguments, want := range map[string]bool{
		known + ", var.o":                               true,
		known + ", merge(var.o, { b = 1 })":             true,
		known + `, { (var.k) = "b.yml" }`:               true,
		known + `, { (var.k) = "c.yml" }`:               false,
		known + ", { b = var.o }":                       false,
		"var.o, " + known:                               false,
		`{ init = "c.yml" }, var.o, ` + known:           false,
		`{ init = "c.yml" }, try(var.o, ` + known + ")": true,
	} {
		repo := files{"r/m.tf": `locals { x = file("../ci/${merge(` + arguments + `).init}") }`}
		root := repo.root(t, "r", config.Root{})
		if !root.Reads("ci/a.yml") || root.Reads("ci/b.yml") != want {
			t.Errorf("merge(%s): reads a.yml: %t, b.yml: %t", arguments, root.Reads("ci/a.yml"), root.Reads("ci/b.yml"))
		}
	}
}

func TestUnknownInputsOverAnIncludedFile(t *testing.T) {
	root := files{
		"root.hcl": `inputs = { site = "lab" }`, "r/m.tf": readsItsSite,
		"r/terragrunt.hcl": "include { path = \"../root.hcl\" }\ninputs = jsondecode(get_env(\"INPUTS\"))",
	}.root(t, "r", config.Root{})
	if !root.Reads("env/prod/v.yml") {
		t.Error("the included input counts as certain")
	}
}

func TestAnUnknownMapInAMergeKeepsTheState(t *testing.T) {
	stateOf := func(key string) string {
		repo := files{"m.tf": "terraform {\n backend \"s3\" { key = " + key + " }\n}"}
		return repo.root(t, ".", config.Root{}).StateID
	}
	if stateOf(`merge({ key = "k" }, var.o).key`) != stateOf(`"k"`) {
		t.Error("the state's ID changed")
	}
}
