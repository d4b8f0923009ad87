package gitlab_test

import (
	"net/http"
	"testing"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/testbed"
)

var onFirstLine = forge.LineComment{
	Position: forge.Position{Path: "main.tf", First: 1, Last: 1}, OldPath: "main.tf", Body: "web01 is replaced.",
}

func (g *gated) annotate(wanted ...forge.LineComment) error {
	return forge.SyncLineComments(g.t.Context(), g.bot, g.read(), wanted, "retired")
}

func TestLineThreadsHoldBackAMergeOnlyForPeople(t *testing.T) {
	for reply, want := range map[string]string{
		"":                     "mergeable",
		"/apply --confirm abc": "mergeable",
		"Is there a backup?":   "discussions_not_resolved",
	} {
		t.Run(reply, func(t *testing.T) {
			g := newGated(t, byThread)
			g.check(g.annotate(onFirstLine))
			g.expectObstacles()
			g.set(forge.Pending, "discussions_not_resolved")
			if reply != "" {
				g.ReplyOnLine(testbed.Reviewer, g.number, g.LineThreads(g.number)[0].ID, reply)
			}
			if want == "mergeable" {
				g.expectObstacles()
			} else {
				g.expectObstacles("it has unresolved threads")
			}
			g.check(g.annotate())
			expect(t, "merge status before the apply", g.MergeStatus(g.number), nil, "discussions_not_resolved")
			g.set(forge.Success, want)
		})
	}
}

func TestALineCommentWhoseAnswerIsLostIsNotDoubled(t *testing.T) {
	g := newGated(t, byThread)
	g.LoseNextReply(http.MethodPost, "/discussions")
	if g.annotate(onFirstLine) == nil {
		t.Fatal("the answer was not lost")
	}
	g.check(g.annotate(onFirstLine))
	expect(t, "threads", len(g.LineThreads(g.number)), nil, 1)
}
