package setup

import (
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
