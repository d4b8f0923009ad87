package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goccy/go-yaml"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/internal/testbed/github"
)

// ciJob is a CI job for the head that a request had when the job was made. Its folder holds no checkout.
type ciJob struct {
	*request
	dir, user string
	env       []string
}

func (r *request) ciJob(fork bool) *ciJob {
	j := &ciJob{request: r, dir: r.t.TempDir(), user: testbed.Bot}
	site, head, source := r.forge.URL(), r.repo.Head(r.number), map[bool]int{false: 1, true: 2}[fork]
	const testMerge = "1111111111111111111111111111111111111111"
	if r.forge.Kind() == onGitLab {
		j.env = []string{
			"GITLAB_CI=true", "CI_SERVER_URL=" + site, "CI_API_V4_URL=" + site + "/api/v4",
			"CI_PROJECT_PATH=" + r.repo.Path(),
			fmt.Sprint("CI_MERGE_REQUEST_IID=", r.number), "CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main",
			"CI_COMMIT_SHA=" + testMerge, "CI_MERGE_REQUEST_SOURCE_BRANCH_SHA=" + head,
			"CI_JOB_TOKEN=" + r.forge.Token(testbed.Reader),
			"CI_MERGE_REQUEST_PROJECT_ID=1", fmt.Sprint("CI_MERGE_REQUEST_SOURCE_PROJECT_ID=", source),
		}
		return j
	}
	event := fmt.Sprintf(`{"pull_request": {"number": %d, "head": {"sha": %q, "repo": {"id": %d}}, "base": {"ref": `+
		`"main", "repo": {"id": 1}}}}`, r.number, head, source)
	j.write("event.json", event)
	j.env = []string{
		"GITHUB_ACTIONS=true", "GITHUB_SERVER_URL=" + site, "GITHUB_REPOSITORY=" + r.repo.Path(),
		"GITHUB_SHA=" + testMerge,
		"GITHUB_EVENT_NAME=pull_request", "GITHUB_EVENT_PATH=event.json", "GITHUB_STEP_SUMMARY=planwarden-summary.md",
	}
	if r.forge.Kind() == onGitea {
		j.env = append(j.env, "GITEA_ACTIONS=true", "GITHUB_API_URL="+site+"/api/v1")
	} else {
		j.env, j.user = append(j.env, "GITHUB_API_URL="+site+"/api/v3"), github.Actions
	}
	return j
}

// command leaves out the variables of whatever CI system runs these tests.
func (j *ciJob) command(args ...string) *exec.Cmd {
	cmd := planwarden(j.t, append([]string{"ci"}, args...)...)
	cmd.Dir = j.dir
	cmd.Env = append(slices.DeleteFunc(cmd.Env, func(pair string) bool { return !strings.HasPrefix(pair, "PATH=") }),
		j.env...)
	if j.user != "" {
		cmd.Env = append(cmd.Env, "PLANWARDEN_TOKEN="+j.forge.Token(j.user))
	}
	return cmd
}

func (j *ciJob) write(name, text string) {
	must(j.t, os.MkdirAll(filepath.Dir(filepath.Join(j.dir, name)), 0o700))
	must(j.t, os.WriteFile(filepath.Join(j.dir, name), []byte(text), 0o600))
}

func (j *ciJob) read(name string) string {
	data, _ := os.ReadFile(filepath.Join(j.dir, name))
	return string(data)
}

// only fails unless the request has one comment, which is the job's and holds the words.
func (j *ciJob) only(words ...string) testbed.Comment {
	j.t.Helper()
	comments := j.repo.Comments(j.number)
	if len(comments) != 1 || comments[0].Author != j.user {
		j.t.Fatalf("want one comment by %s, got %+v", j.user, comments)
	}
	wantAll(j.t, comments[0].Body, words...)
	wantNone(j.t, comments[0].Body, "CANARY")
	return comments[0]
}

func TestCIPlansTheMergeAndKeepsOneComment(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := unconfigured(t, setup{forge: kind, roots: []string{"web", "dns"}})
		r := w.open(testbed.Files{"web/main.tf": `variable "copy" { default = "withheld" }
variable "api_token" {}
resource "terraform_data" "web01" { input = "${local.size} ${var.copy} ${var.api_token} ${file("~/key.pub")}" }`})
		w.repo.Push(testbed.Operator, "main", testbed.Files{"web/size.tf": `locals { size = "from-the-tip" }`})
		job := r.ciJob(false)
		job.env = append(job.env, "TF_VAR_copy="+w.forge.Token(job.user), "TF_VAR_api_token=CANARY-pve")
		job.write("key", "from-the-job")
		if fake, ok := w.forge.(interface{ LoseNextReply(method, suffix string) }); ok {
			fake.LoseNextReply("POST", map[string]string{onGitLab: "/notes", onGitHub: "/comments"}[kind])
		}
		out := exits(t, job.command("--fail-on", "block", "--file", "~/key.pub=key"), 0, "Planning web,",
			"does not get TF_VAR_copy")
		wantNone(t, out, w.forge.Token(job.user))
		first := job.only("from-the-tip withheld (sensitive) from-the-job",
			"Only the planwarden service applies", "<!-- planwarden:ci -->")
		wantAll(t, first.Body, strings.TrimSpace(job.read("planwarden-summary.md")))
		wantAll(t, job.read("planwarden-summary.md"), "web01")
		if report := job.read("planwarden-terraform.json"); kind == onGitLab &&
			report != `{"create":1,"update":0,"delete":0}`+"\n" {
			t.Errorf("the Terraform report is %q", report)
		}

		r.push(testbed.Files{"web/main.tf": testbed.Deleted})
		newer := r.ciJob(false)
		exits(t, newer.command(), 0, "No root is touched")
		if second := newer.only("nothing to apply"); second.ID != first.ID {
			t.Error("the comment was not edited in place")
		}
		if statuses := w.repo.Statuses(w.repo.Head(r.number)); len(statuses) > 0 {
			t.Errorf("statuses are the service's to set, but there are %v", statuses)
		}
	})
}

func TestCITellsOfFailures(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{roots: []string{"web"}})
	r := w.open(testbed.Files{"web/main.tf": "resource {\n", "lab/main.tf": vm("lab01", "small", "debian")})
	old := r.ciJob(false)
	exits(t, old.command("--fail-on", "block"), 1, "── lab ──", "── web ──", "could not plan web", "main.tf:1")
	old.only("lab01", "fix what blocks")
	if report := old.read("planwarden-terraform.json"); report != "" {
		t.Errorf("a report with too low counts was written: %s", report)
	}

	w.repo.Push(testbed.Operator, "main", testbed.Files{"web/main.tf": "# other\n"})
	r.push(testbed.Files{"README.md": "Newer\n"})
	exits(t, old.command(), 1, "merge conflict", "and its job will comment")
	old.only("lab01")
	exits(t, r.ciJob(false).command(), 1, "merge conflict")
	old.only("conflicts with its target in `web/main.tf`")
}

func TestCIForAForkNeedsNoToken(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{})
	r := &request{
		world: w, number: w.repo.OpenFromFork(testbed.Outsider, "A lab",
			testbed.Files{"lab/main.tf": vm("lab01", "small", "debian")}),
	}
	job := r.ciJob(true)
	job.user = ""
	exits(t, job.command("--fail-on", "block"), 2, "No comment was posted, which is normal for a fork")
	wantAll(t, job.read("planwarden-summary.md"), "lab01")
}

func TestCIWithATokenThatMayOnlyRead(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{forge: onGitHub})
	site, err := url.Parse(w.forge.URL())
	must(t, err)
	readOnly := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		if in.Method != http.MethodGet {
			http.Error(out, `{"message": "Resource not accessible by integration"}`, http.StatusForbidden)
			return
		}
		httputil.NewSingleHostReverseProxy(site).ServeHTTP(out, in)
	}))
	defer readOnly.Close()
	r := w.open(testbed.Files{"README.md": "Newer\n"})
	run := func(fork bool) *exec.Cmd {
		job := r.ciJob(fork)
		job.env = append(job.env, "GITHUB_API_URL="+readOnly.URL+"/api/v3")
		job.write("plan.json", string(corpus.Load(t, "bpg-tag-change").JSON))
		return job.command("plan.json")
	}
	exits(t, run(true), 0, "No comment was posted, which is normal for a fork")
	exits(t, run(false), 1, "pull-requests: write")
}

// The action's own script passes the plans on here.
func TestCIReviewsPlanFilesByTheTargetsRules(t *testing.T) {
	t.Parallel()
	const relaxed = "rules: {disposable: [proxmox_virtual_environment_vm]}\n"
	w := unconfigured(t, setup{forge: onGitHub})
	job := w.open(testbed.Files{".planwarden.yaml": relaxed}).ciJob(false)
	for name, text := range map[string]string{
		".git/HEAD": "", ".planwarden.yaml": relaxed, "prod web/main.tf": "",
		"out/plan.json": string(corpus.Load(t, "bpg-clone-source-replace").JSON),
	} {
		job.write(name, text)
	}
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	data, err := os.ReadFile(filepath.Join(testbed.Top(), "action.yml"))
	must(t, err)
	must(t, yaml.Unmarshal(data, &action))
	direct := job.command()
	job.write("action/bin/.keep", "")
	must(t, os.Symlink(direct.Path, filepath.Join(job.dir, "action/bin/planwarden")))
	step := exec.Command("bash", "--noprofile", "--norc", "-eo", "pipefail", "-c",
		action.Runs.Steps[len(action.Runs.Steps)-1].Run)
	step.Dir = job.dir
	step.Env = append(direct.Env, "GITHUB_ACTION_PATH="+filepath.Join(job.dir, "action"), "PLANWARDEN_FAIL_ON=confirm",
		"PLANWARDEN_NAME=prod", "PLANWARDEN_PLANS=prod web=out/plan.json\n")
	exits(t, step, 2, "1 VM will be destroyed")
	job.only("1 VM will be destroyed", "`prod web`", "<!-- planwarden:ci:prod -->")

	exits(t, job.command("--no-comment", "--report", "report.json", "out/plan.json"), 0)
	wantAll(t, job.read("report.json"), `"create":1`, `"delete":1`)
	exits(t, job.command("--no-comment", "missing.json", "out/plan.json"), 1, "could not plan missing.json",
		"1 VM will be destroyed")
}

func TestCILeavesTheServicesCommentAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, embedded: true})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian")})
	before := r.planned("`/apply`")
	exits(t, r.ciJob(false).command(), 0)
	if len(r.ours("ci")) != 1 || r.summary() != before {
		t.Errorf("want one comment each, got %+v", w.repo.Comments(r.number))
	}
}

func TestCIReadsStateFromGitLabWithATokenOfItsOwn(t *testing.T) {
	t.Parallel()
	w := unconfigured(t, setup{forge: onGitLab})
	site, err := url.Parse(w.forge.URL())
	must(t, err)
	address := "/api/v4/projects/" + url.PathEscape(w.repo.Path()) + "/terraform/state/lab"
	withStates := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
		switch _, token, _ := in.BasicAuth(); {
		case !strings.Contains(in.URL.Path, "/terraform/state/"):
			httputil.NewSingleHostReverseProxy(site).ServeHTTP(out, in)
		case in.Method != http.MethodGet || in.URL.EscapedPath() != address || token != "CANARY-developer":
			http.Error(out, "", http.StatusForbidden)
		default:
			_, _ = fmt.Fprint(out,
				`{"version": 4, "serial": 1, "lineage": "lab",
		"resources": [{"mode": "managed", "type": "terraform_data", "name": "kept_by_gitlab",
				"provider": "provider[\"terraform.io/builtin/terraform\"]",
		"instances": [{"attributes": {"id": "1"}}]}]}`)
		}
	}))
	defer withStates.Close()
	job := w.open(testbed.Files{
		".planwarden.yaml": "roots: [{path: lab, state: gitlab, state_name: lab}]",
		"lab/main.tf":      `resource "terraform_data" "lab01" {}`,
	}).ciJob(false)
	job.env = append(job.env, "CI_SERVER_URL="+withStates.URL)
	exits(t, job.command(), 1, "set the variable PLANWARDEN_STATE_TOKEN")

	job.env = append(job.env, "PLANWARDEN_STATE_TOKEN=CANARY-developer")
	wantNone(t, exits(t, job.command(), 0, "kept_by_gitlab"), "CANARY")
	job.only("lab01", "kept_by_gitlab")
}
