package e2e

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestMockOutputsAreNeverApplied(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	testbed.Tool(t, "terragrunt")
	w := newWorld(t, setup{})
	const include = "include \"root\" {\n path = find_in_parent_folders(\"root.hcl\")\n}\n"
	r := w.open(testbed.Files{
		"root.hcl": fmt.Sprintf(`remote_state {
  backend  = "http"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config   = { address = "%s/${path_relative_to_include()}" }
}`, w.stateURL),
		"network/terragrunt.hcl": include,
		"network/main.tf": vm("bridge", "vmbr7", "v1") +
			`output "bridge" { value = terraform_data.bridge.output }`,
		"app/terragrunt.hcl": include + `dependency "network" {
  config_path  = "../network"
  mock_outputs = { bridge = "placeholder" }
}
inputs = { bridge = dependency.network.outputs.bridge }`,
		"app/main.tf": "variable \"bridge\" {}\nresource \"terraform_data\" \"web01\" { input = var.bridge }",
	})
	r.planned("uses mock outputs of `network`", "placeholder")
	r.applied("/apply", "`network`")
	w.wantLive("network", "bridge=vmbr7")
	w.wantLive("app")

	r.await("summary", "a plan from real outputs", func(body string) bool {
		return holds(body, "+ terraform_data.web01\n+   input: \"vmbr7\"") && !holds(body, "mock")
	})
	r.applied("/apply", "`app`")
	w.wantLive("app", "web01=vmbr7")
}

// generatingParent is the one Terragrunt file of a repository whose environments hold only an include.
const generatingParent = `locals {
  env = basename(path_relative_to_include())
}
remote_state {
  backend  = "s3"
  generate = { path = "backend.tf", if_exists = "overwrite" }
  config = {
    bucket = "states", key = "${local.env}.tfstate", region = "us-east-1", endpoint = %q, force_path_style = true
    skip_credentials_validation = true, skip_requesting_account_id = true
    skip_metadata_api_check = true, skip_s3_checksum = true
  }
}
generate "variables" {
  path      = "variables.tf"
  if_exists = "overwrite"
  contents  = templatefile("${get_parent_terragrunt_dir()}/config/variables.tftpl", {})
}
generate "tfvars" {
  path              = "terraform.tfvars"
  if_exists         = "overwrite"
  disable_signature = true
  contents          = templatefile("${get_parent_terragrunt_dir()}/config/${local.env}/tfvars.tftpl", {})
}
`

func TestGeneratedEnvironmentsWithStateInS3(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	buckets := s3mem.New()
	must(t, buckets.CreateBucket("states"))
	s3 := httptest.NewServer(gofakes3.New(buckets).Server())
	t.Cleanup(s3.Close)
	const include = "include {\n path = \"../../terragrunt/terragrunt.hcl\"\n}\n"
	files := testbed.Files{
		".planwarden.yaml":                  `roots: [{path: environments/old, version: "< 1"}]`,
		"terragrunt/terragrunt.hcl":         fmt.Sprintf(generatingParent, s3.URL),
		"terragrunt/config/variables.tftpl": `variable "size" {}`,
		"modules/cloudinit/main.tf": "" +
			"variable \"size\" {}\nresource \"terraform_data\" \"vm\" { input = var.size }",
	}
	for _, env := range []string{"old", "new"} {
		files["terragrunt/config/"+env+"/tfvars.tftpl"] = `size = "small"`
		files["environments/"+env+"/terragrunt.hcl"] = include
		files["environments/"+env+"/main.tf"] = "module \"cloudinit\" {\n source = \"../../modules/cloudinit\"\n" +
			" size = var.size\n}"
	}
	w := newWorld(t, setup{
		files: files,
		top: fmt.Sprintf("engines: [{path: %q, version: 1.0.6}, {path: %q, version: 0.85.1}]",
			testbed.Tool(t, "terragrunt"), testbed.Tool(t, "terragrunt0")),
		repo: fmt.Sprintf("env: {AWS_ACCESS_KEY_ID: CANARY-id, AWS_SECRET_ACCESS_KEY: CANARY-key, "+
			"AWS_EC2_METADATA_DISABLED: 'true', AWS_ENDPOINT_URL: %q}", s3.URL),
	})

	r := w.open(testbed.Files{"terragrunt/config/old/tfvars.tftpl": `size = "large"`})
	wantNone(t, r.planned("`environments/old`", "large", "Terragrunt 0.85.1", "does not lock the state"),
		"environments/new")

	r.push(testbed.Files{"terragrunt/config/variables.tftpl": `variable "size" { type = string }`})
	r.status("plan", "failure")
	r.summary("Terragrunt 1.x runs the unit in a copy", "../../modules/cloudinit", `source = "../..//environments/new"`)

	r.push(testbed.Files{
		"environments/new/terragrunt.hcl": include + "terraform {\n source = \"../..//environments/new\"\n}",
	})
	r.planned("2 to add", "Terragrunt 1.0.6")
	r.applied("/apply", "a new plan shows no changes")
	for _, key := range []string{"old.tfstate", "new.tfstate"} {
		if _, err := buckets.HeadObject("states", key); err != nil {
			t.Errorf("%s: %v", key, err)
		}
	}
}
