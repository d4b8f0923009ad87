package gitlab

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
)

// diffRefs are the commits of one version of a request's diff.
type diffRefs struct {
	Base  string `json:"base_sha"`
	Start string `json:"start_sha"`
	Head  string `json:"head_sha"`
}

// position is a line of a diff. An added line has no OldLine, and a removed one no NewLine.
type position struct {
	diffRefs
	Type    string `json:"position_type"`
	OldPath string `json:"old_path"`
	NewPath string `json:"new_path"`
	OldLine int    `json:"old_line,omitempty"`
	NewLine int    `json:"new_line,omitempty"`
}

// replies returns a thread's replies, without system notes such as "changed this line in version 2 of the diff".
func (t thread) replies() []note {
	return slices.DeleteFunc(slices.Clone(t.Notes[1:]), func(n note) bool { return n.System })
}

// hasOpenReply reports whether the thread has an unresolved reply. A command does not count, since it is answered
// elsewhere.
func (t thread) hasOpenReply() bool {
	return slices.ContainsFunc(t.replies(), func(n note) bool {
		return n.Resolvable && !n.Resolved && !strings.HasPrefix(strings.TrimSpace(n.Body), "/")
	})
}

func (a *adapter) LineThreads(ctx context.Context, r forge.Request) ([]forge.LineThread, error) {
	found, err := a.threads(ctx, r)
	return rest.Map(found.lines, func(t thread) forge.LineThread {
		first := t.Notes[0]
		converted := forge.LineThread{ID: first.ID, Thread: t.ID, Body: first.Body, Replied: len(t.replies()) > 0}
		// After a push GitLab moves a position to the new head, unless its line has changed.
		if p := first.Position; p.Head == r.Head {
			line := cmp.Or(p.NewLine, p.OldLine)
			converted.Position = forge.Position{Path: p.NewPath, Removed: p.NewLine == 0, First: line, Last: line}
		}
		return converted
	}), err
}

func (a *adapter) CreateLineComment(ctx context.Context, r forge.Request, c forge.LineComment) error {
	action := fmt.Sprintf("comment on line %d of %s in %s", c.Last, c.Path, subject(r))
	m, err := a.mergeRequest(ctx, r)
	if err != nil {
		return err
	}
	if m.DiffRefs.Head != r.Head {
		return fmt.Errorf("%s: GitLab's diff is not for the commit %s", action, r.Head)
	}
	at := position{diffRefs: m.DiffRefs, Type: "text", OldPath: c.OldPath, NewPath: c.Path, NewLine: c.Last}
	if c.Removed {
		at.OldLine, at.NewLine = c.Last, 0
	}
	_, err = a.do(ctx, call{
		action: action, method: http.MethodPost, path: requestPath(r) + "/discussions",
		body: map[string]any{"body": c.Body, "position": at},
	}, nil)
	return err
}

func (a *adapter) EditLineComment(ctx context.Context, r forge.Request, t forge.LineThread, body string) error {
	_, err := a.EditComment(ctx, r, t.ID, body)
	return err
}

// DeleteLineThread resolves the note first. GitLab sends a webhook, and continues an auto-merge, when the last open
// thread is resolved, but not when it is deleted.
func (a *adapter) DeleteLineThread(ctx context.Context, r forge.Request, t forge.LineThread) error {
	if err := a.resolve(ctx, r, t, false); err != nil {
		return err
	}
	_, err := a.do(ctx, call{
		action: fmt.Sprintf("delete comment %d of %s", t.ID, subject(r)),
		method: http.MethodDelete, path: fmt.Sprintf("%s/notes/%d", requestPath(r), t.ID),
	}, nil)
	return err
}

// ReleaseLineThread resolves only our note if a reply is unresolved, and otherwise the whole thread.
func (a *adapter) ReleaseLineThread(ctx context.Context, r forge.Request, t forge.LineThread) error {
	found, err := a.threads(ctx, r)
	if err != nil {
		return err
	}
	awaitsAnswer := func(now thread) bool { return now.ID == t.Thread && now.hasOpenReply() }
	return a.resolve(ctx, r, t, !slices.ContainsFunc(found.lines, awaitsAnswer))
}

func (a *adapter) resolve(ctx context.Context, r forge.Request, t forge.LineThread, withReplies bool) error {
	path := requestPath(r) + "/discussions/" + url.PathEscape(t.Thread)
	if !withReplies {
		path += fmt.Sprint("/notes/", t.ID)
	}
	_, err := a.do(ctx, call{
		action: fmt.Sprintf("resolve comment %d of %s", t.ID, subject(r)),
		method: http.MethodPut, path: path, body: map[string]bool{"resolved": true},
	}, nil)
	return err
}
