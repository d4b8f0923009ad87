package config

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/support/hashing"
)

func TestAProfileTellsWhatTheServerNeedsAndNoSecret(t *testing.T) {
	recovery := &Proxmox{Token: "CANARY-token", URL: "CANARY-address", BackupStorage: "pbs", BackupTimeout: time.Hour}
	agent := &Server{Repos: []Repo{{
		Match: "acme/**", Env: map[string]string{"KEY": "CANARY-env"},
		ApplyEnv: map[string]string{"KEY": "CANARY-apply"},
		Hooks:    []Hook{{Name: "ansible", When: AfterApply, Command: "CANARY-command", Reads: []string{"site.yml"}}},
		Roots:    []RootSettings{{Path: "dr", Env: map[string]string{"KEY": "CANARY-dr"}, Proxmox: recovery}},
	}}}
	hash := func(text string) string { return hashing.Sum("key", text) }
	profiles := agent.Profiles(hash)
	if sent, _ := json.Marshal(profiles); strings.Contains(string(sent), "CANARY") {
		t.Errorf("the server gets %s", sent)
	}
	if ProfileOf(profiles, "gitlab", "beta/vms") != nil {
		t.Error("another customer's repository has a profile")
	}

	entry := Repo{Approvals: 1, Roots: []RootSettings{{Path: "dr", Approvals: new(2)}}}
	repo := entry.WithProfile(ProfileOf(profiles, "gitlab", "Acme/vms"))
	web, dr := repo.ForRoot(OwnedByItself("web")), repo.ForRoot(OwnedByItself("dr"))
	if web.Proxmox.BacksUp() || !dr.Proxmox.BacksUp() || dr.Proxmox.BackupTimeout != time.Hour || dr.Approvals != 2 {
		t.Errorf("web has %+v, and dr %+v", web, dr)
	}
	if hook, _ := repo.Hook("ansible"); len(hook.Reads) != 1 || len(dr.Env) == len(web.Env) {
		t.Errorf("the hook is %+v, and the variables are %v and %v", hook, web.Env, dr.Env)
	}

	agent.Repos[0].Env["KEY"] = "another"
	if agent.Profiles(hash)[0].Settings == profiles[0].Settings {
		t.Error("a plan outlasts a change of env")
	}
}
