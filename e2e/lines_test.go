package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// onLines waits until the request's diff has exactly these threads, each as "PATH:LINE", and returns them.
func (r *request) onLines(want ...string) (threads []testbed.LineThread) {
	r.t.Helper()
	eventually(r.t, fmt.Sprintf("comments on %q", want), func() bool {
		threads = r.repo.LineThreads(r.number)
		slices.SortFunc(threads, func(a, b testbed.LineThread) int { return strings.Compare(a.Path, b.Path) })
		return slices.EqualFunc(threads, want, func(t testbed.LineThread, place string) bool {
			return fmt.Sprintf("%s:%d", t.Path, t.Line) == place
		})
	})
	return threads
}

func TestFindingsAreCommentedOnTheirLines(t *testing.T) {
	onEveryForge(t, func(t *testing.T, kind string) {
		w := newWorld(t, setup{forge: kind, roots: []string{"web"}})
		w.deploy(testbed.Files{
			"web/main.tf": vm("web01", "small", "debian"), "web/old.tf": vm("old", "tiny", "alpine"),
		})
		if fake, isGitLab := w.repo.(*gitlab.Repo); isGitLab {
			isLook := func(call string) bool { return strings.Contains(call, "/discussions") }
			if slices.ContainsFunc(fake.Calls(), isLook) {
				t.Errorf("a harmless request cost a look at its threads: %q", fake.Calls())
			}
		}

		rebuilt := vm("web01", "small", "ubuntu")
		r := w.open(testbed.Files{"web/main.tf": rebuilt, "web/old.tf": testbed.Deleted})
		threads := r.onLines("web/main.tf:3", "web/old.tf:-1")
		const ignore = "  lifecycle {\n    ignore_changes = [triggers_replace]\n  }\n"
		const suggested = "\n  triggers_replace = \"ubuntu\"\n\n" + ignore + "```"
		wantAll(t, threads[0].Body, "web01", "is replaced", map[string]string{
			onGitLab: "```suggestion:-0+0" + suggested,
			onGitHub: "```suggestion" + suggested,
			onGitea:  "```hcl\n# in terraform_data.web01\nlifecycle {",
		}[kind])
		wantAll(t, threads[1].Body, "is destroyed", "removed {")

		// The suggestion is the way out, and the thread with a reply stays.
		r.repo.Push(testbed.Admin, "main", testbed.Files{"README.md": "The target has moved on.\n"})
		r.repo.ReplyOnLine(testbed.Reviewer, r.number, threads[1].ID, "Is it still in use?")
		r.push(testbed.Files{"web/main.tf": strings.TrimSuffix(rebuilt, "}\n") + "\n" + ignore + "}\n"})
		if kept := r.onLines("web/old.tf:-1")[0]; kept.ID != threads[1].ID || kept.Body != threads[1].Body {
			t.Errorf("the comment on an untouched line became %+v", kept)
		}
		r.applied(r.confirm())
		eventually(t, "the comment to be retired", func() bool {
			return strings.Contains(r.onLines("web/old.tf:-1")[0].Body, "no longer applies")
		})
	})
}

func TestALineCommentLetsAnAppliedRequestMergeOnGitLab(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}, repo: "require_mergeable: true"})
	repo := w.repo.(*gitlab.Repo)
	repo.Configure(gitlab.Settings{ThreadsMustResolve: true})
	w.service.start()
	first := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian")})
	first.planned()
	first.applied("/apply")
	first.status("apply", "success")
	awaitMergeable := func(r *request) {
		eventually(t, "the merge to be allowed", func() bool { return repo.MergeStatus(r.number) == "mergeable" })
	}
	awaitMergeable(first)
	first.merge()

	r := w.open(testbed.Files{"web/main.tf": strings.Replace(vm("web01", "small", "debian"), "web01", "web02", 1)})
	wantAll(t, r.onLines("web/main.tf:1")[0].Body, "```suggestion:-0+0\nmoved {\n  from = terraform_data.web01\n")
	r.applied(r.confirm())
	r.onLines()
	awaitMergeable(r)
}
