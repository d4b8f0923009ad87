package e2e

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

func TestUntouchedRootsGetNoComment(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}})
		r := w.open(testbed.Files{"web/README.md": "About the web servers\n"})
		r.status("plan", "success")
		r.status("apply", "success")
		if comments := w.repo.Comments(r.number); len(comments) != 0 {
			t.Fatalf("want no comment, got %+v", comments)
		}
		r.refused("/apply", "nothing to apply")
	})
}

func TestTerraform(t *testing.T) {
	t.Parallel()
	testbed.Tool(t, "terraform")
	w := newWorld(t, setup{
		roots: []string{"web"}, files: testbed.Files{
			".planwarden.yaml": "roots: [{path: web, engine: terraform, var_files: [prod.tfvars]}]",
			"web/prod.tfvars":  `size = "large"`,
		},
	})
	r := w.open(testbed.Files{
		"web/main.tf": "variable \"size\" {}\nresource \"terraform_data\" \"web01\" { input = var.size }",
	})
	r.planned("Terraform 1.")
	r.applied("/apply", "a new plan shows no changes")
	w.wantLive("web", "web01=large")
}

func TestStatusIsTheWorstRootsAndRecovers(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{forge: onGitHub, roots: []string{"good", "held", "broken"}})
	holder := w.open(testbed.Files{"held/a.tf": vm("a", "1", "x")})
	holder.planned()
	holder.applied("/apply")
	r := w.open(testbed.Files{
		"good/main.tf": vm("good", "1", "x"), "held/b.tf": vm("b", "1", "x"),
		"broken/main.tf": "\nresource \"terraform_data\" {",
	})
	r.status("plan", "failure")
	r.summary("terraform_data.good", "stale: held by", "main.tf", "Unclosed configuration block", "`/apply good`")
	r.refused("/apply", "`broken` could not be planned", "`held` is held by")
	r.applied("/apply good")
	r.status("apply", "pending")

	holder.merge()
	r.push(testbed.Files{"broken/main.tf": vm("repaired", "1", "x")})
	r.planned("terraform_data.repaired", "**Next:** `/apply`")
	r.applied("/apply")
	r.status("apply", "success")
}

func TestPushesDuringAPlanSupersedeIt(t *testing.T) {
	t.Parallel()
	slow := newOutside(t, "")
	w := newWorld(t, setup{roots: []string{"web"}})
	repo := w.repo.(*gitlab.Repo)
	repo.DeliverTwice(true)
	slow.hold(t)
	r := w.open(testbed.Files{"web/main.tf": slow.hcl() + vm("web01", "first", "a")})
	first := w.repo.Head(r.number)
	eventually(t, "the first plan to hang", func() bool { return slow.reads.Load() > 0 })

	last := newOutside(t, "fourth")
	r.push(testbed.Files{"web/main.tf": slow.hcl() + vm("web01", "second", "a")})
	r.push(testbed.Files{"web/main.tf": slow.hcl() + vm("web01", "third", "a")})
	head := r.push(testbed.Files{"web/main.tf": last.hcl() + vmFromOutside("web01", "input")})
	r.planned("fourth", head[:7])
	r.outcome(r.say(testbed.Author, "/help"), "/apply")
	if plans, comments := last.reads.Load(), len(w.repo.Comments(r.number)); plans != 1 || comments != 3 {
		t.Errorf("want one plan of the newest commit, and the summary, /help and its reply; got %d and %d comments",
			plans, comments)
	}
	eventually(t, "the first commit's pipeline to end", func() bool {
		statuses := w.repo.Statuses(first)
		return statuses["planwarden/plan"].State == "canceled" && statuses["planwarden/apply"].State == "canceled"
	})

	r.planned(r.push(testbed.Files{"README.md": "No input of the root\n"})[:7])
	if plans := last.reads.Load(); plans != 1 {
		t.Errorf("a root whose inputs did not change was planned %d times", plans)
	}
}

func TestNoGitLabPipelineIsLeftRunning(t *testing.T) {
	t.Parallel()
	slow := newOutside(t, "small")
	w := newWorld(t, setup{roots: []string{"web"}})
	repo := w.repo.(*gitlab.Repo)
	resume := slow.hold(t)
	r := w.open(testbed.Files{"web/main.tf": slow.hcl() + vmFromOutside("web01", "input")})
	r.status("plan", "pending")
	r.status("apply", "pending")
	repo.NewPipeline(r.number)
	r.say(testbed.Author, "/plan")
	resume()
	r.planned()
	r.applied("/apply")

	eventually(t, "every job to end, and both to succeed on the newest pipeline", func() bool {
		pipelines := repo.Pipelines(w.repo.Head(r.number))
		for _, pipeline := range pipelines {
			for _, state := range pipeline.Jobs {
				if state != "success" && state != "canceled" {
					return false
				}
			}
		}
		newest := pipelines[len(pipelines)-1].Jobs
		return len(pipelines) == 2 && newest["planwarden/plan"] == "success" && newest["planwarden/apply"] == "success"
	})
}

func TestLocalStateIsNeverApplied(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{})
	ran := newLatch(t)
	r := w.open(testbed.Files{
		"none/main.tf":  vm("a", "1", "x", ran.script()),
		"local/main.tf": "terraform {\n  backend \"local\" {}\n}\n" + vm("b", "1", "x", ran.script()),
	})
	r.status("plan", "failure")
	r.summary("blocked", "-migrate-state")
	r.refused("/apply", "`none` is blocked by `state-local`", "`local` is blocked by `state-local`")
	r.status("apply", "pending")
	if ran.runs() != 0 {
		t.Fatal("a root with local state was applied")
	}
}

func TestRequestCannotRelaxItsOwnReview(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web", "dns"}})
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r := w.open(testbed.Files{
		".planwarden.yaml": "ignore: [web]\nrules: {disposable: [terraform_data]}",
		"web/main.tf":      testbed.Deleted,
		"dns/backend.tf":   w.backend("elsewhere"),
		"dns/main.tf":      vm("dns01", "1", "a"),
	})
	r.planned("1 resource will be destroyed")
	r.refused("/apply", "`destroy terraform_data.web01`", "state-changed")
}

func TestSecretsLeaveNowhere(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{
		roots: []string{"web", "broken"},
		repo:  "env: {TF_VAR_password: CANARY-variable}\napply_env: {PVE_TOKEN: CANARY-write-token}",
	})
	const variable = "variable \"password\" { sensitive = true }\n"
	w.deploy(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	r := w.open(testbed.Files{
		"web/secret.auto.tfvars": `key = "CANARY-from-tfvars"`,
		"web/main.tf": variable + `variable "key" { sensitive = true }
resource "terraform_data" "web01" {
  input            = {
    marked     = var.password
    copied     = "key is ${nonsensitive(var.key)}"
    cloud_init = "#cloud-config\npassword: CANARY-unmarked\n"
  }
  triggers_replace = nonsensitive(var.key)
  provisioner "local-exec" {
    command = "echo ${nonsensitive(var.key)}; env | grep -e CANARY -e glpat -e redis:; exit 1"
  }
}`,
		"broken/main.tf": `variable "key" {
  sensitive = true
  default   = "CANARY-default"
}
locals { number = tonumber(nonsensitive(var.key)) }`,
	})
	command := confirmationOf.FindString(r.summary("(sensitive)", "to number", "/apply web --confirm"))
	wantAll(t, r.reply(r.say(testbed.Operator, command), "I-000001"), "PVE_TOKEN=(sensitive)")
	w.heard("I-000001")
	r.status("apply", "failure")
	w.service.stop()

	texts := []string{w.service.log(), w.itop.Tickets()[0].Title, w.itop.Tickets()[0].Description}
	for _, comment := range w.repo.Comments(r.number) {
		texts = append(texts, comment.Body)
	}
	for _, message := range w.chat.Messages() {
		texts = append(texts, string(message.Body))
	}
	for _, status := range w.repo.Statuses(w.repo.Head(r.number)) {
		texts = append(texts, status.Description)
	}
	records, err := store.OpenRedis(w.redis.URL())
	must(t, err)
	defer func() { _ = records.Close() }()
	stored, err := records.List(t.Context(), "")
	must(t, err)
	for _, record := range stored {
		texts = append(texts, string(record.Value))
	}
	wantNone(t, strings.Join(texts, "\n"), "CANARY-", w.forge.Token(testbed.Bot))

	// The repository's own files may lie in a checkout. What the server adds may not.
	must(t, filepath.WalkDir(w.service.dataDir(), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			data, _ := os.ReadFile(path)
			wantNone(t, path+"\n"+string(data), "CANARY-variable", "CANARY-write-token", w.forge.Token(testbed.Bot))
		}
		return err
	}))
}

func TestApplyEnvCannotChangeAPlannedVariable(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"web"}, repo: "env: {TF_VAR_token: read}\napply_env: {TF_VAR_token: write}"})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a"), "web/token.tf": `variable "token" {}`})
	r.summary("TF_VAR_token", "ephemeral = true")
	r.refused("/apply", "TF_VAR_token", "ephemeral")
	r.planned(r.push(testbed.Files{"web/token.tf": `variable "token" { ephemeral = true }`})[:7])
	r.applied("/apply")
}
