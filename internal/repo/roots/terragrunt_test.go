package roots

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/config"
)

const includeRoot = "include \"root\" { path = find_in_parent_folders(\"root.hcl\") }\n"

func TestDependencies(t *testing.T) {
	repo := files{
		"root.hcl": `dependency "net" { config_path = "../net" }`,
		"web/terragrunt.hcl": includeRoot + `
dependency "net" { mock_outputs = { id = 1 } }
dependency "db" { config_path = "${get_terragrunt_dir()}/../db/terragrunt.hcl" }
dependency "off" {
  config_path = "../off"
  enabled     = false
}
dependency "open" { config_path = "../${get_env("X")}" }
dependencies { paths = ["../dns", "../db"] }`,
	}
	root := repo.root(t, "web", config.Root{DependsOn: []string{"base"}})
	got := [][]string{{root.Engine}, root.DependsOn, root.Mocked, root.Unresolved}
	want := [][]string{{"terragrunt"}, {"base", "db", "dns", "net"}, {"net"},
		{"web/terragrunt.hcl: a dependency's path is known only as *"}}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestDependencyOfAFileThatOnlyInputsRead(t *testing.T) {
	repo := files{
		"web/terragrunt.hcl": `inputs = { id = read_terragrunt_config("deps.hcl").dependency.net.outputs.id }`,
		"web/main.tf":        `variable "id" {}`,
		"web/deps.hcl":       "dependency \"net\" {\n  config_path  = \"../net\"\n  mock_outputs = { id = 1 }\n}",
	}
	root := repo.root(t, "web", config.Root{})
	if diff := cmp.Diff([][]string{{"net"}, {"net"}}, [][]string{root.DependsOn, root.Mocked}); diff != "" {
		t.Error(diff)
	}
}

func TestUnitState(t *testing.T) {
	remote := func(key string) string {
		return "remote_state {\n backend = \"s3\"\n config = { bucket = get_env(\"B\"), key = " + key +
			", secret_key = get_terragrunt_dir() }\n}"
	}
	generated := func(key string) string {
		return "generate \"b\" {\n path = \"b.tf\"\n contents = <<E\nterraform {\n backend \"s3\" {\n key = \"${" +
			key + "}\"\n n = ${get_env(\"N\")}\n}\n}\nE\n}"
	}
	unit := func(parent, dir string) Root {
		return files{"root.hcl": parent, dir + "/terragrunt.hcl": includeRoot}.root(t, dir, config.Root{})
	}
	for name, parent := range map[string]func(string) string{"remote_state": remote, "generate": generated} {
		for key, follows := range map[string]bool{
			`"fixed"`: true, `get_env("KEY")`: true, "path_relative_to_include()": false,
			"md5(basename(get_terragrunt_dir()))": false,
		} {
			a, b := unit(parent(key), "a"), unit(parent(key), "b")
			if a.Backend != "s3" || (a.State == b.State) != follows {
				t.Errorf("%s with the key %s: backend %q, and the state follows a rename: %t",
					name, key, a.Backend, !follows)
			}
		}
		if unit(parent(`get_env("A")`), "a").State == unit(parent(`get_env("B")`), "a").State {
			t.Errorf("%s: a key from another variable is the same state", name)
		}
	}
}

func TestEscapingModules(t *testing.T) {
	repo := files{"u/m.tf": call("../lib") + call("./in"), "u/in/m.tf": call("../../deep"), "lib/m.tf": call("../deep"),
		"deep/m.tf": ""}
	for unit, want := range map[string][]string{"": {"../../deep", "../lib"}, `terraform { source = "..//u" }`: nil} {
		repo["u/terragrunt.hcl"] = unit
		if got := repo.root(t, "u", config.Root{}).EscapingModules; !slices.Equal(got, want) {
			t.Errorf("with %q: got %q, want %q", unit, got, want)
		}
	}
}

func TestUnitEngine(t *testing.T) {
	repo := files{"m.tf": "", unitFile: "", lockFile: `provider "registry.terraform.io/bpg/proxmox" {}`}
	for setting, want := range map[string]string{"": "terragrunt terraform", "tofu": "tofu"} {
		root := repo.root(t, ".", config.Root{Engine: setting})
		if got := strings.TrimSpace(root.Engine + " " + root.Wrapped); got != want {
			t.Errorf("with the setting %q: got %q", setting, got)
		}
	}
}

func TestUnitVariables(t *testing.T) {
	repo := files{
		"lib/m.tf":         "variable \"s\" { sensitive = true }\nvariable \"e\" { ephemeral = true }",
		"u/terragrunt.hcl": "terraform { source = \"../lib\" }\ninputs = { s = \"hunter2\", e = \"plain\" }",
	}
	root := repo.root(t, "u", config.Root{})
	if got := SensitiveValues(repo.fs(), root, nil); !slices.Equal(got, []string{"hunter2"}) {
		t.Errorf("SensitiveValues = %q", got)
	}
	if diff := cmp.Diff(map[string]bool{"s": false, "e": true}, Ephemeral(repo.fs(), root)); diff != "" {
		t.Error(diff)
	}
}
