package planner

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed"
)

func TestInitNeedsACause(t *testing.T) {
	b := newBench(t)
	const call = `module "m" { source = "../modules/m" }`
	for _, step := range []struct {
		what  string
		files testbed.Files
		warm  bool
	}{
		{"the first plan", testbed.Files{
			"r/backend.tf": b.backend("r"), "r/main.tf": resource("1"), "modules/m/main.tf": resource("1"),
			"modules/n/main.tf": "",
		}, false},
		{"a new value", testbed.Files{"r/main.tf": resource("2")}, true},
		{"a new module call", testbed.Files{"r/calls.tf": call}, false},
		{"a new value in the module", testbed.Files{"modules/m/main.tf": resource("2")}, true},
		{"a call in the module", testbed.Files{"modules/m/calls.tf": `module "n" { source = "../n" }`}, false},
		{"another backend", testbed.Files{"r/backend.tf": b.backend("s")}, false},
		{"a new variable", testbed.Files{"r/variables.tf": `variable "v" { default = 1 }`}, true},
	} {
		b.push(step.files)
		if result := b.plan("r"); result.Warm != step.warm {
			t.Errorf("after %s, warm = %t", step.what, result.Warm)
		}
	}
	b.deploy("r")
	b.wantLive("s", "terraform_data.a", "2")
}

func TestNothingOfAPlanSurvives(t *testing.T) {
	b := newBench(t)
	const litter = `echo litter | tee new ../../stray ../../../stray ../../../scratch/stray >>data.txt`
	b.repo.Config.Env = map[string]string{"TF_VAR_password": "CANARY-backend"}
	b.repo.Config.Files = map[string]string{
		"r/terraform.tfvars": write(t, t.TempDir()+"/vars", "# CANARY-vars"),
		"~/key":              write(t, t.TempDir()+"/key", "CANARY-key"),
	}
	b.repo.Config.Hooks = []config.Hook{
		{Name: "litter", When: config.BeforePlan, Command: "test ! -e litter.txt || { " + litter + "; }"},
		{
			Name: "poison", When: config.BeforePlan,
			Command: `test ! -e poison.txt || echo litter >"$TF_DATA_DIR/poison"`,
		},
	}
	b.push(testbed.Files{
		config.ProjectFile: "roots: [{path: r, hooks: [litter, poison]}]", "r/litter.txt": "", "r/data.txt": "clean",
		"r/main.tf": resource(`"${file("data.txt")} ${fileexists("new")}"`),
		"r/backend.tf": fmt.Sprintf("variable \"password\" {}\nterraform {\n backend \"http\" {\n address = %q\n"+
			" username = \"u\"\n password = var.password\n}\n}", b.stateURL+"/r"),
	})
	wantAll(t, fmt.Sprint(b.plan("r").Plan.Review.Changes), "litter")
	for _, text := range []string{"litter\n", "stray", "CANARY", "tfplan"} {
		b.wantNowhere(text)
	}

	b.push(testbed.Files{"r/litter.txt": testbed.Deleted})
	result := b.plan("r")
	if wantAll(t, fmt.Sprint(result.Plan.Review.Changes), "clean false"); !result.Warm {
		t.Error("litter in the tree cost an init")
	}
	b.push(testbed.Files{"r/poison.txt": ""})
	if b.plan("r").Warm || exists(b.slotDir("r")+"/scratch/data/poison") {
		t.Error("what init made was altered, and used again")
	}
}

func TestDiskIsBounded(t *testing.T) {
	b := newBench(t)
	gate := filepath.Join(t.TempDir(), "go")
	t.Cleanup(func() { write(t, gate, "") })
	b.push(testbed.Files{"a/main.tf": "", "b/main.tf": "", "c/main.tf": "",
		"slow/main.tf": b.backend("slow") + fmt.Sprintf(`resource "terraform_data" "a" {
  provisioner "local-exec" { command = "until [ -e %s ]; do sleep 0.05; done; test -f main.tf" }
}`, gate)})
	wantOnDisk := func(want string) {
		t.Helper()
		var got []string
		for _, root := range []string{"a", "b", "c", "slow"} {
			if exists(b.slotDir(root)) {
				got = append(got, root)
			}
		}
		if strings.Join(got, " ") != want {
			t.Fatalf("on disk are %q, want %s", got, want)
		}
	}
	co, dir := b.stage(b.job("slow"), b.plan("slow").Bundle, false), t.TempDir()
	must(t, co.StartApply(dir))
	co.Leave()
	for _, root := range []string{"a", "b", "a", "c"} {
		b.plan(root)
	}
	wantOnDisk("a c slow")
	must(t, b.Drop("another request"))
	wantOnDisk("a c slow")
	must(t, b.Drop("request"))
	wantOnDisk("slow")

	b.plan("a")
	b.restart()
	wantOnDisk("slow")
	if _, err := b.Plan(t.Context(), b.job("slow")); !errors.Is(err, errOccupied) {
		t.Errorf("a plan under a running apply gave %v", err)
	}
	write(t, gate, "")
	if exit, err := engine.Await(t.Context(), dir); err != nil || exit != succeeded {
		t.Fatalf("the apply ended as %+v, %v", exit, err)
	}
	must(t, b.Discard(t.Context(), "request", "slow"))
	wantOnDisk("")
}

func TestATreeIsReusedOnlyWithinAMergeRequestAndIsClean(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Hooks = []config.Hook{{
		Name: "litter", When: config.BeforePlan, Command: "echo litter | tee ../new >>../data.txt",
	}}
	b.push(testbed.Files{
		config.ProjectFile: "roots: [{path: a, hooks: [litter]}, {path: '[bcd]'}]", "README": "", "data.txt": "clean",
		"a/main.tf": "", "b/main.tf": "", "d/main.tf": "",
		"c/main.tf": resource(`"${file("../data.txt")} ${fileexists("../new")}"`),
	})
	readme := func(root string) os.FileInfo {
		// An open file keeps its inode from being used again.
		file, err := os.Open(filepath.Join(b.slotDir(root), "tree", "live", "README"))
		must(t, err)
		t.Cleanup(func() { _ = file.Close() })
		info, err := file.Stat()
		must(t, err)
		return info
	}
	b.plan("a")
	b.plan("b")
	ofA, ofB := readme("a"), readme("b")
	wantAll(t, fmt.Sprint(b.plan("c").Plan.Review.Changes), "clean false")
	if !os.SameFile(ofA, readme("c")) {
		t.Error("the oldest tree was not handed down")
	}

	other := b.job("d")
	other.Owner = "another request"
	_, err := b.Plan(t.Context(), other)
	must(t, err)
	trees, _ := filepath.Glob(filepath.Join(b.data, "work", "*", "tree", "live", "README"))
	for _, path := range trees {
		if info, err := os.Stat(path); err != nil || os.SameFile(ofB, info) {
			t.Errorf("another request got the tree at %s: %v", path, err)
		}
	}
}

func TestSurveyAndDestroy(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{
		config.ProjectFile: "roots: [{path: old, depends_on: [net]}, {path: app, backend_config: [../app.hcl]}]",
		"old/main.tf":      b.backend("old") + resource("1"), "net/main.tf": "", "quiet/main.tf": "",
		"app/main.tf": "terraform {\n backend \"http\" {}\n}\n" + resource("1"),
		"app.hcl":     fmt.Sprintf("address = %q", b.stateURL+"/app"),
	})
	b.deploy("old")
	b.push(testbed.Files{
		"old": testbed.Deleted, "net/main.tf": "# more", "app.hcl": fmt.Sprintf("address = %q", b.stateURL+"/other"),
	})

	v := b.survey()
	if got := fmt.Sprint(v.Touched, v.Roots["app"].Why[0].File, v.Removed["old"].Resources,
		v.Removed["old"].DependsOn); got != "[app net]app.hcl[terraform_data.a] [net]" {
		t.Errorf("the survey has %s", got)
	}
	// With the mirror gone, only what is kept can answer.
	mirrors := filepath.Join(b.data, "mirrors")
	must(t, os.Rename(mirrors, mirrors+".away"))
	if b.survey() != v {
		t.Error("the source was surveyed twice")
	}
	must(t, os.Rename(mirrors+".away", mirrors))

	app := b.plan("app")
	wantAll(t, fmt.Sprint(app.Plan.Review.Findings), "backend change")
	b.apply(b.job("app"), app.Bundle)
	b.wantLive("other", "terraform_data.a", "1")

	job := b.job("old")
	job.Destroy = true
	result := b.planJob(job)
	if result.Plan.Kind != record.Destroy || result.Plan.Review.Counts.Delete != 1 {
		t.Fatalf("the destroy plan is %+v", result.Plan)
	}
	b.apply(job, result.Bundle)
	b.wantLive("old", "terraform_data.a", "")
}

func TestARepositoryOnAnotherGitHostGetsNoCachedProvider(t *testing.T) {
	b, mirror := newBench(t), t.TempDir()
	private := write(t, mirror+"/example.com/acme/local/"+testbed.LocalProvider, string(testbed.LocalProviderZip(t)))
	rc := write(t, mirror+"/rc", fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", mirror))
	b.repo.Config.Files = map[string]string{"~/.tofurc": rc}
	b.push(testbed.Files{"r/main.tf": b.backend("r") + `terraform {
  required_providers {
    local = { source = "example.com/acme/local" }
  }
}`})
	b.plan("r")

	// From now on, only the cache has the provider.
	write(t, private, "not a package")
	b.restart()
	b.plan("r")
	b.restart()
	b.repo.Forge.URL = "https://git.example.com"
	b.fails("r", "Failed to install provider")
}
