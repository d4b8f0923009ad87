package ci

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

// Environment holds a job's variables.
type Environment map[string]string

// Environ returns the variables of this process.
func Environ() Environment {
	env := Environment{}
	for _, pair := range os.Environ() {
		if name, value, _ := strings.Cut(pair, "="); name != "" {
			env[name] = value
		}
	}
	return env
}

// Job is a CI job for a merge request.
type Job struct {
	// Kind, URL and APIURL are the forge's.
	Kind, URL, APIURL string
	// Token may be empty on GitLab, where JobToken can fetch but not comment.
	Token, JobToken string
	// Login is the token's user, for a forge that does not say.
	Login string
	// Request has only Repo, Number, URL, Head, Target and Fork set.
	Request forge.Request
	// Privileged is true for an event that hands the repository's secrets to any author's merge request.
	Privileged bool
	// Page is where the job's log is.
	Page string
	// SummaryFile, ReportFile and CAFile are the usual ones of the CI system. Each may be empty.
	SummaryFile, ReportFile, CAFile string
}

// Detect reads the job from its environment.
func Detect(env Environment) (Job, error) {
	switch {
	case env["GITLAB_CI"] != "":
		return gitLabJob(env)
	case env["GITEA_ACTIONS"] == "true", env["FORGEJO_ACTIONS"] == "true":
		return actionsJob(env, config.Gitea, "gitea-actions")
	case env["GITHUB_ACTIONS"] == "true":
		return actionsJob(env, config.GitHub, "github-actions[bot]")
	}
	return Job{}, errors.New("this is not a job of GitLab CI, GitHub Actions or Gitea Actions; " +
		"outside those, use `planwarden review PLAN`")
}

func (env Environment) require(names ...string) error {
	for _, name := range names {
		if env[name] == "" {
			return fmt.Errorf("the job lacks the variable %s; "+
				"if planwarden runs in a container of its own, pass the job's variables on", name)
		}
	}
	return nil
}

func gitLabJob(env Environment) (Job, error) {
	number, err := strconv.ParseInt(env["CI_MERGE_REQUEST_IID"], 10, 64)
	if err != nil {
		return Job{}, errors.New(`this is not a merge request pipeline: ` +
			`give the job the rule if: $CI_PIPELINE_SOURCE == "merge_request_event"`)
	}
	sourceProject := env["CI_MERGE_REQUEST_SOURCE_PROJECT_ID"]
	job := Job{
		Kind:        config.GitLab,
		URL:         strings.TrimRight(env["CI_SERVER_URL"], "/"),
		APIURL:      env["CI_API_V4_URL"],
		Token:       strings.TrimSpace(cmp.Or(env["PLANWARDEN_TOKEN"], env["GITLAB_TOKEN"])),
		JobToken:    env["CI_JOB_TOKEN"],
		Page:        env["CI_JOB_URL"],
		SummaryFile: "planwarden-summary.md",
		ReportFile:  "planwarden-terraform.json",
		CAFile:      env["CI_SERVER_TLS_CA_FILE"],
		Request: forge.Request{
			// A fork's pipeline runs in the fork, and a merged-results pipeline on a commit that GitLab made.
			Repo:   cmp.Or(env["CI_MERGE_REQUEST_PROJECT_PATH"], env["CI_PROJECT_PATH"]),
			Number: number,
			Head:   cmp.Or(env["CI_MERGE_REQUEST_SOURCE_BRANCH_SHA"], env["CI_COMMIT_SHA"]),
			Target: env["CI_MERGE_REQUEST_TARGET_BRANCH_NAME"],
			Fork:   sourceProject != "" && sourceProject != env["CI_MERGE_REQUEST_PROJECT_ID"],
		},
	}
	job.Request.URL = fmt.Sprintf("%s/%s/-/merge_requests/%d", job.URL, job.Request.Repo, number)
	return job, env.require("CI_SERVER_URL", "CI_PROJECT_PATH", "CI_COMMIT_SHA", "CI_MERGE_REQUEST_TARGET_BRANCH_NAME")
}

// actionsJob takes the head from the event, since GITHUB_SHA is a test merge.
func actionsJob(env Environment, kind, login string) (Job, error) {
	if err := env.require("GITHUB_SERVER_URL", "GITHUB_REPOSITORY", "GITHUB_EVENT_PATH"); err != nil {
		return Job{}, err
	}
	type side struct {
		Ref, SHA string
		Repo     struct{ ID int64 }
	}
	var event struct {
		Request struct {
			Number     int64
			URL        string `json:"html_url"`
			Head, Base side
		} `json:"pull_request"`
	}
	data, err := os.ReadFile(env["GITHUB_EVENT_PATH"])
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	if err != nil {
		return Job{}, fmt.Errorf("read the event in GITHUB_EVENT_PATH: %w", err)
	}
	pull := event.Request
	if pull.Number == 0 || pull.Head.SHA == "" {
		return Job{}, fmt.Errorf("the event %q is not a pull request event: "+
			"run the workflow `on: pull_request`", env["GITHUB_EVENT_NAME"])
	}
	job := Job{
		Kind:        kind,
		URL:         strings.TrimRight(env["GITHUB_SERVER_URL"], "/"),
		APIURL:      env["GITHUB_API_URL"],
		Login:       login,
		Token:       strings.TrimSpace(cmp.Or(env["PLANWARDEN_TOKEN"], env["GITHUB_TOKEN"], env["GITEA_TOKEN"])),
		Privileged:  env["GITHUB_EVENT_NAME"] == "pull_request_target",
		SummaryFile: env["GITHUB_STEP_SUMMARY"],
		Request: forge.Request{
			Repo: env["GITHUB_REPOSITORY"], Number: pull.Number, URL: pull.URL,
			Head: pull.Head.SHA, Target: pull.Base.Ref, Fork: pull.Head.Repo.ID != pull.Base.Repo.ID,
		},
	}
	run := env["GITHUB_RUN_ID"]
	if kind == config.Gitea {
		run = env["GITHUB_RUN_NUMBER"] // Gitea's pages count runs by repository.
	}
	if run != "" {
		job.Page = job.URL + "/" + job.Request.Repo + "/actions/runs/" + run
	}
	if job.Token == "" {
		return Job{}, errors.New("the job has no token: give its step `env: {PLANWARDEN_TOKEN: ${{ github.token }}}`")
	}
	return job, nil
}
