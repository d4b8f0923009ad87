package planner

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/testbed"
)

const readsItsSite = `
variable "site" { default = "dev" }
locals { vms = file("../env/${var.site}/vms.yaml") }`

// wantTouchedWith wants the same roots from the settings themselves, and from an agent's profile of them.
func (b *bench) wantTouchedWith(settings config.Repo, names ...string) {
	b.t.Helper()
	b.repo.Config = settings
	b.wantTouched(names...)

	agent := &config.Server{Repos: []config.Repo{settings}}
	sent, err := json.Marshal(agent.Profiles(func(text string) string { return hashing.Sum(text) })[0])
	must(b.t, err)
	if strings.Contains(string(sent), "CANARY") {
		b.t.Errorf("the server gets %s", sent)
	}
	var profile config.Profile
	must(b.t, json.Unmarshal(sent, &profile))
	b.repo.Config = config.Repo{}.WithProfile(&profile)
	b.wantTouched(names...)
}

func TestAVariableFromTheSettingsChoosesAFile(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{"a/main.tf": readsItsSite, "b/main.tf": readsItsSite})
	b.push(testbed.Files{"env/prod/vms.yaml": "new"})
	site := map[string]string{"TF_VAR_site": "CANARY"}
	b.wantTouchedWith(config.Repo{Env: site}, "a", "b")
	b.wantTouchedWith(config.Repo{Env: map[string]string{"TF_VAR_token": "CANARY"}})
	b.wantTouchedWith(config.Repo{Roots: []config.RootSettings{{Path: "b", Env: site}}}, "b")

	placing := func(name, content string) config.Repo {
		return config.Repo{Files: map[string]string{name: write(t, t.TempDir()+"/source", content)}}
	}
	b.wantTouchedWith(placing("a/x.auto.tfvars", `site = "CANARY"`), "a")
	b.wantTouchedWith(placing("b/terraform.tfvars.json", `{"site": "CANARY"}`), "b")
	b.wantTouchedWith(placing("a/x.auto.tfvars", `token = "CANARY"`))
	b.wantTouchedWith(placing("a/unused.tfvars", `site = "CANARY"`))
	b.wantTouchedWith(placing("a/broken.auto.tfvars", `{{ "CANARY`))
}

func TestAMovedRootReadsWhatItsOldEntryChooses(t *testing.T) {
	b := newBench(t)
	b.repo.Config.Roots = []config.RootSettings{{Path: "a", Env: map[string]string{"TF_VAR_site": "prod"}}}
	code := b.backend("a") + readsItsSite
	b.merge(testbed.Files{"a/main.tf": code})
	b.push(testbed.Files{"a/main.tf": testbed.Deleted, "b/main.tf": code})
	before := b.survey().Roots["b"].Inputs
	b.push(testbed.Files{"env/prod/vms.yaml": "new"})
	if b.survey().Roots["b"].Inputs == before {
		t.Error("the plan outlasts a change of a file that it read")
	}
}

func TestAFileInTheEnginesArgumentsTouchesTheRoot(t *testing.T) {
	b := newBench(t)
	b.merge(testbed.Files{"a/main.tf": readsItsSite, "b/main.tf": "", "common.tfvars": `site = "prod"`})
	arguments := func(text string) config.Repo {
		return config.Repo{Env: map[string]string{"TF_CLI_ARGS_plan": text}}
	}
	common := arguments("-var-file=../common.tfvars")
	b.push(testbed.Files{"common.tfvars": `site = "lab"`})
	b.wantTouchedWith(common, "a", "b")
	b.wantTouchedWith(config.Repo{Roots: []config.RootSettings{{Path: "b", Env: common.Env}}}, "b")
	b.wantTouchedWith(arguments("-var-file=common.tfvars"))
	if unread := b.survey().UnreadVarFiles; len(unread) != 1 {
		t.Errorf("%q are unread", unread)
	}

	b.merge(nil)
	b.push(testbed.Files{"env/prod/vms.yaml": "new"})
	b.wantTouchedWith(common)
	b.wantTouchedWith(arguments("-var site=CANARY"), "a")
	b.wantTouchedWith(arguments("-var-file=/etc/site.tfvars"), "a")
	b.push(testbed.Files{"env/lab/vms.yaml": "new"})
	b.wantTouchedWith(common, "a")

	b.merge(nil)
	b.push(testbed.Files{"state.hcl": "new"})
	b.wantTouchedWith(arguments("-backend-config=../state.hcl -backend-config=password=CANARY"), "a", "b")
}
