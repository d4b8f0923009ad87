package deploy

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// standIn builds a planwarden that prints its arguments, and an installer that does the same.
const standIn = `build:
	mkdir bin scripts
	printf '#!/bin/sh\necho "$${0##*/} $$*"\n' | tee bin/planwarden >scripts/tools.sh
	chmod +x bin/planwarden scripts/tools.sh
`

func TestTheGitLabJobBuildsFromAPrivateCopy(t *testing.T) {
	var template struct {
		Planwarden struct {
			Variables map[string]string `yaml:"variables"`
			Before    []string          `yaml:"before_script"`
			Script    []string          `yaml:"script"`
		} `yaml:"planwarden"`
	}
	data, err := os.ReadFile("gitlab-ci.yml")
	if err == nil {
		err = yaml.Unmarshal(data, &template)
	}
	if err != nil {
		t.Fatal(err)
	}
	job, server := template.Planwarden, gitlab.New(t)
	source := server.URL() + "/" + server.NewRepo(t, testbed.Files{"Makefile": standIn}).Path() + ".git"
	run := func(site string) (string, error) {
		cmd := exec.Command("sh", "-ec", strings.Join(slices.Concat(job.Before, job.Script), "\n"))
		cmd.Dir = t.TempDir()
		cmd.Env = []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "GIT_TERMINAL_PROMPT=0",
			"CI_SERVER_URL=" + site, "CI_JOB_TOKEN=" + server.Token(testbed.Reader), "PLANWARDEN_SOURCE=" + source,
		}
		for name, value := range job.Variables {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
		out, err := cmd.CombinedOutput()
		return string(out), err
	}
	if out, err := run(server.URL()); err != nil ||
		!strings.HasSuffix(out, "tools.sh tofu\nplanwarden ci --fail-on block\n") {
		t.Errorf("%v\n%s", err, out)
	}
	if out, err := run("https://gitlab.example.com"); err == nil || !strings.Contains(out, "could not read Username") {
		t.Errorf("the job's token went to another site: %v\n%s", err, out)
	}
}

// GitLab leaves a job without rules out of a merge request pipeline, unless workflow:rules admit that pipeline.
func TestTheGitLabTemplateKeepsTheProjectsJobsInTheGate(t *testing.T) {
	type rule struct {
		If   string `yaml:"if"`
		When string `yaml:"when"`
	}
	var template struct {
		Workflow struct {
			Rules []rule `yaml:"rules"`
		} `yaml:"workflow"`
	}
	data, err := os.ReadFile("gitlab-ci.yml")
	if err == nil {
		err = yaml.Unmarshal(data, &template)
	}
	rules := template.Workflow.Rules
	if err != nil || len(rules) == 0 {
		t.Fatalf("no workflow:rules: %v", err)
	}
	if rules[0] != (rule{If: `$CI_PIPELINE_SOURCE == "merge_request_event"`}) {
		t.Errorf("the first rule does not admit merge request pipelines: %+v", rules[0])
	}
	if last := rules[len(rules)-1]; last != (rule{When: "always"}) {
		t.Errorf("the last rule does not keep the project's other pipelines: %+v", last)
	}
}
