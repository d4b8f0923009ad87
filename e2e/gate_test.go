package e2e

import (
	"fmt"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/github"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// byWebhookAndByPoll runs a story once with deliveries alone, and once with the poll alone.
func byWebhookAndByPoll(t *testing.T, s setup, prepare func(*world), story func(*testing.T, *world)) {
	t.Parallel()
	for _, way := range []string{"webhook", "poll"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			s := s
			if way == "poll" {
				s.top = "poll: 1s"
			}
			w := quietWorld(t, s)
			prepare(w)
			if way == "poll" {
				w.deafen()
			}
			w.service.start()
			story(t, w)
		})
	}
}

func TestGitLabsGateFollowsPipelinesAndReopensItsThread(t *testing.T) {
	prepare := func(w *world) {
		w.repo.(*gitlab.Repo).Configure(gitlab.Settings{PipelinesMustSucceed: true, ThreadsMustResolve: true})
	}
	byWebhookAndByPoll(t, setup{roots: []string{"web"}}, prepare, func(t *testing.T, w *world) {
		repo := w.repo.(*gitlab.Repo)
		r := w.open(testbed.Files{"web/main.tf": vm("web01", "small", "debian")})
		r.planned()
		r.status("plan", "success")
		awaitMergeStatus := func(want string) {
			eventually(t, "the merge status "+want, func() bool { return repo.MergeStatus(r.number) == want })
		}
		awaitMergeStatus("discussions_not_resolved")

		for _, kind := range []gitlab.PipelineKind{gitlab.BranchPipeline, gitlab.RequestPipeline} {
			repo.RunCI(r.number, gitlab.CI{Kind: kind, Test: "success"})
			eventually(t, "our job in the new pipeline", func() bool {
				pipelines := repo.Pipelines(repo.Head(r.number))
				return pipelines[len(pipelines)-1].Jobs["planwarden/apply"] == "pending"
			})
		}
		repo.ResolveThreads(testbed.Author, r.number)
		awaitMergeStatus("discussions_not_resolved")

		r.applied("/apply")
		awaitMergeStatus("mergeable")
	})
}

func TestABotsRequestIsAppliedFromAReviewAndLeavesTheMergeQueue(t *testing.T) {
	testbed.Costly(t)
	s := setup{
		forge: onGitHub, roots: []string{"web"},
		repo: fmt.Sprintf("merge_after_apply: true\ntrusted_bots: [%q]", github.AppBot),
	}
	prepare := func(w *world) {
		w.repo.Protect("planwarden/apply")
		w.repo.(*github.Repo).SetRules(github.Rules{MergeQueue: true})
	}
	byWebhookAndByPoll(t, s, prepare, func(t *testing.T, w *world) {
		repo := w.repo.(*github.Repo)
		repo.Push(github.AppBot, "update", testbed.Files{"web/main.tf": vm("web01", "small", "debian")})
		r := &request{world: w, number: repo.Open(github.AppBot, "update", "main", "Update web01")}
		r.planned()
		repo.WriteReview(testbed.Operator, r.number, "/apply")
		eventually(t, "the queue to merge it", func() bool { return repo.LeaveQueue(r.number) })
		w.wantLive("web", "web01=small")
	})
}
