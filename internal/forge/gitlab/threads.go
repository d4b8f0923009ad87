package gitlab

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
)

const gateThreadText = "planwarden keeps this thread open while this merge request has changes that are not applied, " +
	"so that it is not merged too early. Do not resolve it by hand."

var gateMarker = forge.Marker("gate")

type thread struct {
	ID    string `json:"id"`
	Notes []note `json:"notes"`
}

func (t thread) open() bool {
	return slices.ContainsFunc(t.Notes, func(n note) bool { return n.Resolvable && !n.Resolved })
}

// threads lists a request's threads: those with which we hold back its merge, and the others.
func (a *adapter) threads(ctx context.Context, r forge.Request) (gates, others []thread, err error) {
	self, err := a.Self(ctx)
	if err != nil {
		return nil, nil, err
	}
	all, err := list[thread](ctx, a, call{
		action: "list the threads of " + subject(r),
		path:   requestPath(r) + "/discussions",
	})
	for _, t := range all {
		if len(t.Notes) > 0 && t.Notes[0].Author.ID == self.ID && t.Notes[0].convert("").Marked(gateMarker) {
			gates = append(gates, t)
		} else {
			others = append(others, t)
		}
	}
	return gates, others, err
}

// setGateThread opens or resolves our thread. It makes one only to open it.
func (a *adapter) setGateThread(ctx context.Context, r forge.Request, open bool) error {
	gates, _, err := a.threads(ctx, r)
	if err != nil {
		return err
	}
	if open && len(gates) == 0 {
		_, err := a.do(ctx, call{
			action: "open a thread on " + subject(r), method: http.MethodPost, path: requestPath(r) + "/discussions",
			body: map[string]string{"body": gateThreadText + "\n\n" + gateMarker},
		}, nil)
		return err
	}
	for _, t := range gates {
		if t.open() == open {
			continue
		}
		_, err := a.do(ctx, call{
			action: "update our thread on " + subject(r), method: http.MethodPut,
			path: requestPath(r) + "/discussions/" + url.PathEscape(t.ID), body: map[string]bool{"resolved": !open},
		}, nil)
		if err != nil {
			return err
		}
	}
	return nil
}
