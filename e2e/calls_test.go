package e2e

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// discuss adds comments to a request, and waits until the service has read them.
func (r *request) discuss(count int) {
	if count == 0 {
		return
	}
	type fake interface {
		AddOldComments(login string, number int64, count int)
	}
	if repo, ok := r.repo.(fake); ok {
		repo.AddOldComments(testbed.Reader, r.number, count)
	} else {
		for range count {
			r.say(testbed.Reader, "A remark.")
		}
	}
	// The second command is read when no write of the summary is under way any more.
	for range 2 {
		r.reply(r.say(testbed.Reader, "/help"))
	}
}

// Gitea is left out: it sends any number of comments in one answer.
func TestAPushDoesNotListALongConversationAgain(t *testing.T) {
	t.Parallel()
	for kind, listing := range map[string]string{onGitLab: "/notes\n", onGitHub: "/comments\n"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			roots := manyRoots(1)
			w, calls, _ := tappedWorld(t, setup{forge: kind, roots: roots, embedded: true})
			r := w.open(change(roots, "first"))
			r.planned()
			r.discuss(1000)

			start := time.Now()
			r.push(change(roots, "second"))
			r.planned("second")
			// How many readings a push takes depends on timing. To list all comments just once takes 11 calls.
			if made := calls.since(start, "GET ", listing); len(made) == 0 || len(made) > 10 {
				t.Errorf("comments were listed in %d calls:%s", len(made), lines(made))
			}
		})
	}
}
