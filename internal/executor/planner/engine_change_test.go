package planner

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed"
)

func TestThePinnedEngineRunsAndAChangeOfItIsConfirmed(t *testing.T) {
	testbed.Tool(t, "terraform")
	b := newBench(t)
	b.merge(testbed.Files{
		"app/main.tf": b.backend("app") + resource("1"), "new/main.tf": b.backend("new") + resource("1"),
	})
	b.deploy("app")

	b.push(testbed.Files{".terraform-version": "latest\r\n"})
	if touched := b.survey().Touched; !slices.Equal(touched, []string{"app", "new"}) {
		t.Fatalf("the pin touches %q", touched)
	}
	result := b.plan("app")
	wantAll(t, result.Plan.Engine, "Terraform 1.")
	wantAll(t, findingOf(result, "engine-changed"), "confirm: ", "from OpenTofu to Terraform", "`engine: tofu`")
	if testing.Short() {
		return
	}
	b.apply(b.job("app"), result.Bundle) // Though no resource changes.
	wantNoFinding(t, b.plan("new"), "engine-changed")

	// Only Terraform has such a version.
	b.push(testbed.Files{
		".terraform-version": testbed.Deleted, "app/v.tf": `terraform { required_version = ">= 1.15" }`,
	})
	wantAll(t, findingOf(b.plan("app"), "engine-changed"), "from OpenTofu to Terraform")
}

func TestTheStateTellsWhichEngineWroteIt(t *testing.T) {
	if testbed.Tool(t, "terraform"); testing.Short() {
		t.Skip("slow")
	}
	provider, err := filepath.EvalSymlinks(testbed.Tool(t, "terraform-provider-local"))
	must(t, err)
	b, mirror := newBench(t), t.TempDir()
	for _, host := range []string{"registry.opentofu.org", "registry.terraform.io"} {
		dir := filepath.Join(mirror, host, "hashicorp/local/2.9.0", runtime.GOOS+"_"+runtime.GOARCH)
		must(t, os.MkdirAll(dir, 0o700))
		must(t, os.Symlink(provider, filepath.Join(dir, "terraform-provider-local_v2.9.0")))
	}
	settings := fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", mirror)
	b.repo.Config.Env = map[string]string{"TF_CLI_CONFIG_FILE": write(t, filepath.Join(t.TempDir(), "rc"), settings)}
	file := fmt.Sprintf("resource \"local_file\" \"f\" {\n filename = %q\n content = \"x\"\n}\n", t.TempDir()+"/f")
	b.merge(testbed.Files{"app/main.tf": b.backend("app") + file, ".terraform-version": "latest"})
	b.deploy("app")

	// As if it had been applied on a laptop: nothing in the repository names Terraform.
	b.merge(testbed.Files{".terraform-version": testbed.Deleted})
	b.push(testbed.Files{"app/more.tf": resource("1")})
	wantAll(t, findingOf(b.plan("app"), "engine-changed"), "from Terraform to OpenTofu", "`engine: terraform`")

	b.push(testbed.Files{config.ProjectFile: "roots: [{path: app, engine: terraform}]"})
	wantNoFinding(t, b.plan("app"), "engine-changed")

	b.push(testbed.Files{config.ProjectFile: testbed.Deleted})
	b.deploy("app")
	b.push(testbed.Files{"app/more.tf": resource("2")})
	wantNoFinding(t, b.plan("app"), "engine-changed")
}

func TestParallelismReachesTheApply(t *testing.T) {
	everyEngine(t, func(t *testing.T, b *bench, settings string, files testbed.Files) {
		files[config.ProjectFile] = "roots: [{parallelism: 1, " + settings + "}]"
		files["app/main.tf"] = b.backend("app") + fmt.Sprintf(`resource "terraform_data" "clone" {
  count = 3
  provisioner "local-exec" { command = "mkdir %s/lock && sleep 0.3 && rmdir %[1]s/lock" }
}`, t.TempDir())
		b.push(files)
		b.deploy("app")
	})
}
