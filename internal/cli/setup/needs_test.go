package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

func TestWhatARootLacks(t *testing.T) {
	tree := fstest.MapFS{}
	for name, text := range map[string]string{
		".gitignore":             "terraform.tfvars\n",
		"web/a.auto.tfvars.json": `{"in_json": 1}`,
		"web/b.auto.tfvars":      `moved = "here.txt"`,
		"web/here.txt":           "",
		"modules/vm/there.txt":   "",
		"modules/vm/main.tf": `locals { a = [file("${path.module}/there.txt"), ` +
			`templatefile("${path.module}/init.tftpl", {})] }`,
		"web/main.tf": `
terraform {
  required_providers {
    proxmox = { source = "bpg/proxmox" }
  }
}
provider "proxmox" { endpoint = "https://pve.example.com:8006" }
variable "password" {}
variable "in_json" {}
variable "by_null" { default = null }
variable "by_empty" { default = [] }
variable "key" { default = "~/.ssh/id_ed25519.pub" }
variable "moved" { default = "gone.txt" }
module "vm" { source = "../modules/vm" }
locals {
  key      = trimspace(file(pathexpand(var.key)))
  moved    = file(var.moved)
  optional = fileexists("extra.txt") ? file("extra.txt") : ""
  unknown  = file("${timestamp()}.txt")
}`,
	} {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	check := func(project config.Project, repo config.Repo, want ...string) (remedies string) {
		t.Helper()
		var got []string
		for _, n := range lacking(tree, roots.Discover(tree, project)[0], repo) {
			got, remedies = append(got, n.what), remedies+n.remedy
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(diff)
		}
		return remedies
	}

	remedies := check(config.Project{Roots: []config.Root{{Path: "web", VarFiles: []string{"prod.tfvars"}}}},
		config.Repo{},
		"no value for password",
		"reads modules/vm/init.tftpl, which is not in git",
		"reads web/prod.tfvars, which is not in git",
		"reads ~/.ssh/id_ed25519.pub, which is not in the engine's own home",
		"the provider bpg/proxmox lacks PROXMOX_VE_API_TOKEN",
		"keeps its state in a local file, so plans show everything as new and are never applied")
	for _, want := range []string{
		"TF_VAR_password: ${TF_VAR_password}", `"web/terraform.tfvars": `, "a token here must be the read-only one",
	} {
		if !strings.Contains(remedies, want) {
			t.Errorf("%q is missing from %s", want, remedies)
		}
	}

	given := filepath.Join(t.TempDir(), "given")
	if err := os.WriteFile(given, []byte(`password = "x"`), 0o600); err != nil {
		t.Fatal(err)
	}
	repo := config.Repo{
		Env: map[string]string{"PM_VE_API_TOKEN": "a@pve!b=c"},
		Files: map[string]string{
			"web/terraform.tfvars": given, "~/.ssh/id_ed25519.pub": given, "modules/vm/init.tftpl": given,
		},
	}
	managed := config.Project{Roots: []config.Root{{Path: "web", State: "gitlab", StateName: "web"}}}
	check(managed, repo, "its state is in GitLab, and there is no state_token")
	repo.StateToken = "token"
	check(managed, repo)
}
