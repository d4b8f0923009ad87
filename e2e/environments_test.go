package e2e

import (
	"fmt"
	"net/http/httptest"
	"testing"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"

	"github.com/planwarden/planwarden/internal/testbed"
)

// newBucket starts an S3 server. It returns a backend block for it, and the `env` that reaches it.
func newBucket(t *testing.T) (backend, env string) {
	objects := s3mem.New()
	must(t, objects.CreateBucket("states"))
	server := httptest.NewServer(gofakes3.New(objects).Server())
	t.Cleanup(server.Close)
	backend = fmt.Sprintf(`terraform {
  backend "s3" {
    bucket                      = "states"
    region                      = "us-east-1"
    endpoints                   = { s3 = %q }
    use_path_style              = true
    skip_credentials_validation = true
    skip_requesting_account_id  = true
    skip_metadata_api_check     = true
    skip_s3_checksum            = true
  }
}
`, server.URL)
	return backend, fmt.Sprintf("env: {AWS_ACCESS_KEY_ID: someone, AWS_SECRET_ACCESS_KEY: CANARY-s3, "+
		"AWS_EC2_METADATA_DISABLED: 'true', AWS_ENDPOINT_URL: %q}", server.URL)
}

func TestEnvironmentsInOneFolderFromTheirFirstApplyToARollback(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	backend, env := newBucket(t)
	w := newWorld(t, setup{embedded: true, repo: env})
	w.deploy(testbed.Files{
		".planwarden.yaml": `roots:
  - {name: prod, path: app, workspace: live, var_files: [prod.tfvars], backend_config: [key=prod]}
  - {name: dev, path: app, workspace: dev, var_files: [dev.tfvars], backend_config: [key=dev]}`,
		"app/main.tf": backend + `variable "image" {}
resource "terraform_data" "vm" {
  triggers_replace = "${terraform.workspace}-${var.image}"
  provisioner "local-exec" { command = "test ${var.image} != broken" }
}`,
		"app/prod.tfvars": `image = "stable"`, "app/dev.tfvars": `image = "testing"`,
	})

	r := w.open(testbed.Files{"app/prod.tfvars": `image = "broken"`})
	wantNone(t, r.planned("`prod`", "live-stable", "live-broken"), "`dev`")
	r.reply(r.say(testbed.Operator, r.confirm()), "I-000001")
	wantAll(t, w.itop.Tickets()[0].Description, "terraform_data.vm in prod")

	r.outcome(r.say(testbed.Operator, "/rollback prod"), "Planning the rollback")
	r.applied(confirmationOf.FindString(r.summary("This is a rollback", "--confirm")), "rolled back")

	w.repo.Push(testbed.Operator, "main", testbed.Files{"app/dev.tfvars": `image = "unstable"`})
	w.checkDrift("", 2, "1 drifted, 1 clean", "dev: drifted: 1 to replace")
}

func TestAMovedRootKeepsTheServersSettingsOfItsState(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := quietWorld(t, setup{embedded: true, repo: `roots:
  - {name: prod, env: {TF_VAR_site: main}, apply_env: {KEY: CANARY-prod}, approvals: 1, appliers: {users: [operator]}}
  - {path: lab/**, env: {TF_VAR_site: lab}, apply_env: {KEY: CANARY-lab}}`})
	code := w.backend("prod") + `variable "site" {}
resource "terraform_data" "vm" {
  input = upper(var.site)
  provisioner "local-exec" { command = "test $${KEY#*-} = prod" }
}`
	w.repo.Push(testbed.Operator, "main", testbed.Files{
		".planwarden.yaml": "roots: [{name: prod, path: app}]", "app/main.tf": code,
	})
	w.service.start()

	r := w.open(testbed.Files{
		".planwarden.yaml": testbed.Deleted, "app/main.tf": testbed.Deleted, "lab/app/main.tf": code,
	})
	r.planned("The merge gives a root other server settings", "`prod` is now `lab/app`")
	r.outcome(r.say(testbed.Author, "/apply"), "not allowed to apply `lab/app`", "needs 1 approval")
	r.approve(testbed.Reviewer)
	r.applied("/apply")
	w.wantLive("prod", "vm=MAIN")
}
