package fakeforge

import (
	"slices"
	"time"
)

// Comment is a comment on a request.
type Comment struct {
	ID      int64
	Request *Request
	Author  *User
	Body    string
	// System marks a note in which the forge records what Author did.
	System bool
	// Thread marks a note that starts a thread, which is open until it is Resolved.
	Thread, Resolved bool
	// Anchor is set for a comment on the diff, and Parent for a reply in a thread.
	Anchor           *Anchor
	Parent           *Comment
	Reactions        []Reaction
	Created, Updated time.Time
}

// Reaction is an emoji on a comment.
type Reaction struct {
	ID      int64
	User    *User
	Name    string
	Created time.Time
}

// Comment finds a comment by id, or returns nil.
func (q *Request) Comment(id int64) *Comment {
	return Find(q.Comments, func(c *Comment) bool { return c.ID == id })
}

// AddComment comments on a request. It returns nil if nothing is left to store, as when body has only quick actions.
func (r *Repo) AddComment(user *User, request *Request, body string) (*Comment, error) {
	body, err := r.Flavor.Submit(user, request, body)
	if err != nil || body == "" {
		return nil, err
	}
	comment := r.store(user, request, body)
	r.emit(Event{Kind: Commented, Actor: user, Request: request, Comment: comment})
	return comment, nil
}

// AddSystemNote records what user did. It sends no webhook request.
func (r *Repo) AddSystemNote(user *User, request *Request, body string) {
	r.store(user, request, body).System = true
}

func (r *Repo) store(user *User, request *Request, body string) *Comment {
	now := r.Server.Now()
	comment := &Comment{ID: r.Server.NextID(), Request: request, Author: user, Body: body, Created: now, Updated: now}
	request.Comments = append(request.Comments, comment)
	return comment
}

func (r *Repo) mayChange(user *User, comment *Comment) error {
	switch {
	case comment == nil:
		return ErrNotFound
	case comment.System, user != comment.Author && !r.Flavor.MayModerate(user):
		return ErrForbidden
	}
	return nil
}

// EditComment replaces a comment's text. It deletes the comment if nothing of body is left to store.
func (r *Repo) EditComment(user *User, comment *Comment, body string) error {
	if err := r.mayChange(user, comment); err != nil {
		return err
	}
	body, err := r.Flavor.Submit(user, comment.Request, body)
	switch {
	case err != nil || body == comment.Body:
		return err
	case body == "":
		return r.DeleteComment(user, comment)
	}
	event := Event{Kind: CommentEdited, Actor: user, Request: comment.Request, Comment: comment, Before: comment.Body}
	comment.Body, comment.Updated = body, r.Server.Now()
	r.emit(event)
	return nil
}

// DeleteComment deletes a comment.
func (r *Repo) DeleteComment(user *User, comment *Comment) error {
	if err := r.mayChange(user, comment); err != nil {
		return err
	}
	request := comment.Request
	request.Comments = slices.DeleteFunc(request.Comments, func(c *Comment) bool { return c == comment })
	r.emit(Event{Kind: CommentDeleted, Actor: user, Request: request, Comment: comment})
	return nil
}

// React adds a user's reaction to a comment, unless it exists. It returns the reaction, and whether it is new.
func (r *Repo) React(user *User, comment *Comment, name string) (reaction Reaction, added bool) {
	for _, reaction := range comment.Reactions {
		if reaction.User == user && reaction.Name == name {
			return reaction, false
		}
	}
	reaction = Reaction{ID: r.Server.NextID(), User: user, Name: name, Created: r.Server.Now()}
	comment.Reactions = append(comment.Reactions, reaction)
	return reaction, true
}
