package e2e

import (
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/githost"
)

func TestSubmodulesAndLFSFilesComeFromGitea(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitea, roots: []string{"web", "spy"}, embedded: true})
	server := w.forge.(*gitea.Server)
	module := server.NewPublicRepo(t, "vm-module", testbed.Files{"main.tf": `variable "image" {}
		resource "terraform_data" "web01" { input = var.image }`})
	// Only the forge's token can read this one.
	rival := server.NewRepo(t, testbed.Files{"main.tf": `output "a" { value = "CANARY-rival" }`})

	site := strings.Replace(server.URL(), "//", "//"+testbed.Author+":"+server.Token(testbed.Author)+"@", 1)
	githost.New(t).Shell(t.TempDir(), `git clone -q `+site+"/"+w.repo.Path()+`.git .; git checkout -qb clone
		git submodule -q add ../../`+module.Path()+`.git modules/vm
		git submodule -q add ../../`+rival.Path()+`.git modules/rival
		echo '*.iso filter=lfs -text' >.gitattributes; printf debian >web/image.iso
		printf 'module "vm" {\n source = "../modules/vm"\n image = file("image.iso")\n}\n' >web/main.tf
		git add -A; git commit -qm clone; git cat-file blob HEAD:web/image.iso | grep -q sha256
		git lfs push origin clone; git push -q origin clone`)
	r := &request{world: w, branch: "clone"}
	r.number = w.repo.Open(testbed.Author, r.branch, "main", "Use a submodule")
	r.planned("web01")
	r.applied("/apply")
	if got := w.live("web")["module.vm.terraform_data.web01"]; got != "debian" {
		t.Errorf("the apply has stored %q", got)
	}
	r.merge()

	r = w.open(testbed.Files{"spy/main.tf": `module "a" { source = "../modules/rival" }`})
	r.status("plan", "failure")
	wantNone(t, r.summary("This root needs modules/rival", "module_tokens"), "CANARY")
}
