package gitlab

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

const gateThreadText = "planwarden keeps this thread open while this merge request has changes that are " +
	"not applied, so that it is not merged too early. Do not resolve it by hand."

var gateMarker = forge.Marker("gate")

type thread struct {
	ID    string `json:"id"`
	Notes []note `json:"notes"`
}

func (t thread) open() bool {
	return slices.ContainsFunc(t.Notes, func(n note) bool { return n.Resolvable && !n.Resolved })
}

// threadList holds a merge request's threads: ours that block the merge, ours on lines of the diff, and all others.
type threadList struct{ gates, lines, others []thread }

func (a *adapter) threads(ctx context.Context, r forge.Request) (threadList, error) {
	return a.threadsUntil(ctx, r, func(threadList) bool { return false })
}

// threadsUntil lists threads, oldest first, page by page until enough returns true.
func (a *adapter) threadsUntil(
	ctx context.Context, r forge.Request, enough func(threadList) bool,
) (found threadList, err error) {
	self, err := a.Self(ctx)
	if err != nil {
		return found, err
	}
	fetch := pages[thread](ctx, a, call{
		action: "list the threads of " + subject(r),
		path:   requestPath(r) + "/discussions",
	})
	_, err = rest.Pages(func(page int) ([]thread, int, error) {
		listed, next, err := fetch(page)
		found.add(listed, self)
		if enough(found) {
			next = 0
		}
		return nil, next, err
	})
	if err != nil {
		return threadList{}, err
	}
	return found, nil
}

func (found *threadList) add(threads []thread, self forge.User) {
	for _, t := range threads {
		ours := len(t.Notes) > 0 && t.Notes[0].Author.ID == self.ID
		switch {
		case ours && t.Notes[0].convert("").Marked(gateMarker):
			found.gates = append(found.gates, t)
		case ours && t.Notes[0].Position != nil && t.Notes[0].convert("").Marked(forge.LineMarker):
			found.lines = append(found.lines, t)
		default:
			found.others = append(found.others, t)
		}
	}
}

// setGateThread opens or resolves our thread. It creates the thread only if open is true.
func (a *adapter) setGateThread(ctx context.Context, r forge.Request, open bool) error {
	// One open thread is enough to block the merge, but all must be resolved to allow it.
	found, err := a.threadsUntil(ctx, r, func(found threadList) bool { return open && len(found.gates) > 0 })
	if err != nil {
		return err
	}
	if open && len(found.gates) == 0 {
		_, err := a.do(ctx, call{
			action: "open a thread on " + subject(r), method: http.MethodPost, path: requestPath(r) + "/discussions",
			body: map[string]string{"body": gateThreadText + "\n\n" + gateMarker},
		}, nil)
		return err
	}
	for _, t := range found.gates {
		if t.open() == open {
			continue
		}
		_, err := a.do(ctx, call{
			action: "update planwarden's thread on " + subject(r), method: http.MethodPut,
			path: requestPath(r) + "/discussions/" + url.PathEscape(t.ID), body: map[string]bool{"resolved": !open},
		}, nil)
		if err != nil {
			return err
		}
	}
	return nil
}
