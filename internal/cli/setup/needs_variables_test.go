package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

func TestAVariableThatApplyEnvChangesMustBeEphemeral(t *testing.T) {
	tree := fstest.MapFS{"main.tf": {Data: []byte(`
terraform {
  backend "pg" {}
}
variable "token" {}
variable "key" { ephemeral = true }`)}}
	repo := config.Repo{
		Env:      map[string]string{"TF_VAR_token": "read", "TF_VAR_key": "read"},
		ApplyEnv: map[string]string{"TF_VAR_token": "write", "TF_VAR_key": "write"},
	}
	found := lacking(tree, roots.Discover(tree, config.Project{})[0], repo)
	if len(found) != 1 || !strings.Contains(found[0].what, "changes token, but") ||
		!strings.Contains(found[0].remedy, "`ephemeral = true`") {
		t.Errorf("the root lacks %q", found)
	}
}

func TestAVarFileMustLeaveOutWhatApplyEnvSets(t *testing.T) {
	tree := fstest.MapFS{".gitignore": {Data: []byte("*.tfvars\n")}, "main.tf": {Data: []byte(`
terraform {
  backend "pg" {}
}
variable "token" { ephemeral = true }`)}}
	root := roots.Discover(tree, config.Project{})[0]
	if found := lacking(tree, root, config.Repo{}); len(found) != 1 ||
		!strings.Contains(found[0].remedy, "would override apply_env") {
		t.Errorf("without a value, the root lacks %q", found)
	}

	given := filepath.Join(t.TempDir(), "given")
	if err := os.WriteFile(given, []byte("token = \"read\"\nundeclared = 1"), 0o600); err != nil {
		t.Fatal(err)
	}
	repo := config.Repo{
		Files:    map[string]string{"terraform.tfvars": given},
		ApplyEnv: map[string]string{"TF_VAR_token": "write", "TF_VAR_undeclared": "2"},
	}
	if found := lacking(tree, root, repo); len(found) != 1 ||
		!strings.Contains(found[0].what, "terraform.tfvars sets token,") ||
		!strings.Contains(found[0].remedy, "TF_VAR_token: ${TF_VAR_token}") {
		t.Errorf("with the token in a file, the root lacks %q", found)
	}
}
