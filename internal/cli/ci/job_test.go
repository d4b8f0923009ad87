package ci

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

func TestAForksMergedResultsPipeline(t *testing.T) {
	job, err := Detect(Environment{
		"GITLAB_CI": "true", "CI_SERVER_URL": "https://git.example.com/gitlab", "CI_PROJECT_PATH": "someone/prod",
		"CI_COMMIT_SHA":        "merge",
		"CI_MERGE_REQUEST_IID": "7", "CI_MERGE_REQUEST_PROJECT_PATH": "infra/sub/prod",
		"CI_MERGE_REQUEST_SOURCE_BRANCH_SHA":  "head",
		"CI_MERGE_REQUEST_TARGET_BRANCH_NAME": "main", "CI_MERGE_REQUEST_PROJECT_ID": "1",
		"CI_MERGE_REQUEST_SOURCE_PROJECT_ID": "2",
	})
	got := job.Request
	if err != nil || got.Repo != "infra/sub/prod" || got.Number != 7 || got.Head != "head" || !got.Fork {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestJobsThatAreRefused(t *testing.T) {
	for want, env := range map[string]Environment{
		"planwarden review":   {"CI": "true"},
		"merge_request_event": {"GITLAB_CI": "true"},
		"CI_SERVER_URL":       {"GITLAB_CI": "true", "CI_MERGE_REQUEST_IID": "7"},
		"GITHUB_SERVER_URL":   {"GITHUB_ACTIONS": "true"},
	} {
		if _, err := Detect(env); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word of %s", err, want)
		}
	}
	for want, o := range map[string]Options{
		"pull_request_target": {Job: Job{Privileged: true, Request: forge.Request{Fork: true}}},
		"PLANWARDEN_TOKEN":    {},
		"--name":              {Name: "a--b", NoComment: true},
	} {
		if err := o.check(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want a word of %s", err, want)
		}
	}
}

func TestOnlyAJobsSecretsAreHidden(t *testing.T) {
	got := Environment{
		"PM_PASS": "one", "AWS_SECRET_ACCESS_KEY": "two", "PROXMOX_VE_API_TOKEN": "three",
		"CI_COMMIT_REF_NAME": "production", "CI_PROJECT_URL": "https://git.example.com/a/b", "PWD": "/builds",
		"SSH_KEY_FILE": "/etc/key",
	}.secrets()
	if !slices.Equal(got, []string{"one", "three", "two"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheEngineGetsNoneOfOurOwnLogins(t *testing.T) {
	r := run{Options: Options{Job: Job{Kind: config.GitLab}, Env: Environment{
		"PLANWARDEN_SOURCE": "https://deploy:login@git.example.com/planwarden.git", "PLANWARDEN_STATE_TOKEN": "state",
		"TF_VAR_size": "2",
	}}}
	if got := r.repo().Config; len(got.Env) != 1 || got.Env["TF_VAR_size"] != "2" || got.StateToken != "state" {
		t.Errorf("got %q and the state token %q", got.Env, got.StateToken)
	}
}
