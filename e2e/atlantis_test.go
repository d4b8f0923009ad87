package e2e

import (
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestARepositoryMovesFromAtlantisAsItIs(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{repo: "atlantis_commands: true"})
	const code = `terraform {
  backend "http" {}
}
variable "size" {}
resource "terraform_data" "vm" { input = var.size }
`
	projects := `version: 3
projects:
  - {name: dev, dir: app, workflow: site}
  - {name: prod, dir: app, workflow: site, autoplan: {enabled: false}}
workflows:
  site:
    plan:
      steps:
        - init: {extra_args: ["-backend-config=address=` + w.stateURL + `/$PROJECT_NAME"]}
        - plan: {extra_args: [-var-file, $PROJECT_NAME.tfvars]}
`
	sizes := func(dev, prod string) testbed.Files {
		return testbed.Files{"app/dev.tfvars": `size = "` + dev + `"`, "app/prod.tfvars": `size = "` + prod + `"`}
	}
	files := sizes("1", "2")
	files["atlantis.yaml"], files["app/main.tf"] = projects, code
	w.deploy(files)

	files = sizes("3", "4")
	files["app/qa.tfvars"] = `size = "5"`
	r := w.open(files)
	r.summary("terraform_data.vm", "Changed, but not planned yet", "`prod`", "`app/qa.tfvars`")
	r.applied("atlantis apply -p dev")
	w.wantLive("dev", "vm=3")
	w.wantLive("prod", "vm=2")
	r.status("apply", "pending")

	r.say(testbed.Author, "atlantis plan -p prod")
	r.planned(`"4"`)
	r.applied("atlantis apply")
	w.wantLive("prod", "vm=4")
	r.status("apply", "success")
}
