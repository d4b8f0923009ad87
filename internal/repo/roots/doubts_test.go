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
