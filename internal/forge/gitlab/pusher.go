package gitlab

import (
	"cmp"
	"context"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// maxEventPages limits the search to the project's newest 2,000 pushes.
const maxEventPages = 20

var pushNote = regexp.MustCompile(`^added \d+ (new )?commits?\b`)

// Pusher reads the system note that a push to an open merge request leaves. An earlier push leaves no note, so it is
// looked up in the project's events.
func (a *adapter) Pusher(ctx context.Context, r forge.Request) (forge.User, error) {
	notes, err := a.newestNotes(ctx, r, "created_at", note.isPush)
	if err != nil && !rest.Unavailable(err) {
		return forge.User{}, err
	}
	if pusher := pusherInNotes(notes, r.Head); pusher.ID != 0 || r.Fork {
		return pusher, nil
	}
	return a.pusherInEvents(ctx, r)
}

func (n note) isPush() bool { return n.System && pushNote.MatchString(n.Body) }

func pusherInNotes(notes []note, head string) forge.User {
	slices.SortFunc(notes, func(a, b note) int { return cmp.Compare(a.ID, b.ID) })
	for _, n := range slices.Backward(notes) {
		if !n.isPush() {
			continue
		}
		// The note may arrive after the push, and a push that only removes commits leaves no note.
		_, commits, listed := strings.Cut(n.Body, "\n")
		if listed && !strings.Contains(commits, head[:min(len(head), 7)]) {
			break
		}
		return n.Author.convert()
	}
	return forge.User{}
}

func (a *adapter) pusherInEvents(ctx context.Context, r forge.Request) (forge.User, error) {
	type pushEvent struct {
		Author user `json:"author"`
		Push   struct {
			Ref    string `json:"ref"`
			Commit string `json:"commit_to"`
		} `json:"push_data"`
	}
	fetch := pages[pushEvent](ctx, a, call{
		action: "read who pushed to " + subject(r), path: projectPath(r.Repo) + "/events",
		query: url.Values{"action": {"pushed"}},
	})
	for page := 1; page <= maxEventPages; page++ {
		events, next, err := fetch(page)
		if rest.Unavailable(err) {
			break
		} else if err != nil {
			return forge.User{}, err
		}
		for _, e := range events {
			if e.Push.Commit == r.Head && e.Push.Ref == r.Source {
				return e.Author.convert(), nil
			}
		}
		if next == 0 {
			break
		}
	}
	return forge.User{}, nil
}
