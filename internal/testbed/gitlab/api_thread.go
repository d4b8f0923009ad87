package gitlab

import (
	"fmt"
	"slices"

	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
)

// A thread of the fake has the id of its first note. Each of its notes is resolved by itself.

func hasOpenThread(request *fakeforge.Request) bool {
	return slices.ContainsFunc(request.Comments, func(c *fakeforge.Comment) bool { return c.Thread && !c.Resolved })
}

func (p *project) blockedByThread(request *fakeforge.Request) bool {
	return p.settings.ThreadsMustResolve && hasOpenThread(request)
}

func (p *project) startThread(user *fakeforge.User, q *fakeforge.Request, body string) (*fakeforge.Comment, error) {
	note, err := p.AddComment(user, q, body)
	if note != nil {
		note.Thread = true
	}
	return note, err
}

// resolve sends a delivery only when the last open thread is resolved.
func (p *project) resolve(user *fakeforge.User, note *fakeforge.Comment, resolved bool) {
	if !note.Thread || note.Resolved == resolved {
		return
	}
	note.Resolved = resolved
	if request := note.Request; !hasOpenThread(request) {
		p.AddSystemNote(user, request, "resolved all threads")
		request.Updated = p.Server.Now()
		p.Deliver(p.requestHook(fakeforge.Event{Kind: fakeforge.Labelled, Actor: user, Request: request}, "update"))
	}
}

func (p *project) threadJSON(note *fakeforge.Comment) object {
	notes := fakeforge.Render(notesOf(note), p.noteJSON)
	return object{"id": fmt.Sprint(note.ID), "individual_note": !note.Thread, "notes": notes}
}

// notesOf returns the notes of the thread that a note starts.
func notesOf(first *fakeforge.Comment) []*fakeforge.Comment {
	inThread := func(note *fakeforge.Comment) bool { return note == first || note.Parent == first }
	return sets.Filter(first.Request.Comments, inThread)
}

func (p *project) listThreads(c *call) (any, error) {
	firsts := sets.Filter(c.Request.Comments, func(note *fakeforge.Comment) bool { return note.Parent == nil })
	return paged(c, firsts, p.threadJSON)
}

func (p *project) createThread(c *call) (any, error) {
	anchor, err := p.anchor(c)
	if err != nil {
		return nil, err
	}
	note, err := p.startThread(c.User, c.Request, c.Param("body"))
	if err != nil {
		return nil, err
	}
	if note == nil {
		return onlyQuickActions(c)
	}
	note.Anchor = anchor
	return p.threadJSON(note), nil
}

func (p *project) resolveThread(c *call) (any, error) {
	if _, err := p.resolveNote(c); err != nil {
		return nil, err
	}
	for _, note := range notesOf(pathNote(c)) {
		p.resolve(c.User, note, c.Param("resolved") == "true")
	}
	return p.threadJSON(pathNote(c)), nil
}

func (p *project) resolveNote(c *call) (any, error) {
	note := pathNote(c)
	switch {
	case note == nil:
		return nil, fakeforge.ErrNotFound
	case !note.Thread || c.User.Role < fakeforge.Writer && c.User != c.Request.Author:
		return nil, fakeforge.ErrForbidden
	}
	p.resolve(c.User, note, c.Param("resolved") == "true")
	return p.noteJSON(note), nil
}
