package gitlab

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/internal/rest"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// savingTime is how far a note's update time can move while it is first saved.
const savingTime = time.Second

type note struct {
	ID         int64     `json:"id"`
	Author     user      `json:"author"`
	Body       string    `json:"body"`
	System     bool      `json:"system"`
	Resolvable bool      `json:"resolvable"`
	Resolved   bool      `json:"resolved"`
	Created    time.Time `json:"created_at"`
	Updated    time.Time `json:"updated_at"`
	LastEdited time.Time `json:"last_edited_at"`
	// Position is set for a note on a line of the diff.
	Position *position `json:"position"`
}

// convert treats any later update as an edit, unless GitLab sends the time of the last edit. An emoji changes the
// update time too, but ignoring that case would let anyone hide an edit by adding an emoji.
func (n note) convert(page string) forge.Comment {
	changed := n.LastEdited
	if changed.IsZero() {
		changed = n.Updated
	}
	comment := forge.Comment{
		ID: n.ID, Author: n.Author.convert(), Body: n.Body,
		Created: n.Created, Updated: n.Updated, Edited: changed.Sub(n.Created) > savingTime,
	}
	if page != "" {
		comment.URL = fmt.Sprintf("%s#note_%d", page, n.ID)
	}
	return comment
}

// notes lists a merge request's notes, oldest first, including system notes.
func (a *adapter) notes(ctx context.Context, r forge.Request) ([]note, error) {
	return a.notesAt(ctx, requestPath(r), subject(r))
}

func (a *adapter) notesAt(ctx context.Context, path, name string) ([]note, error) {
	notes, err := list[note](ctx, a, call{
		action: "list the comments of " + name, path: path + "/notes",
		query: url.Values{"order_by": {"created_at"}, "sort": {"asc"}},
	})
	slices.SortFunc(notes, func(a, b note) int { return cmp.Compare(a.ID, b.ID) })
	return notes, err
}

func (a *adapter) Comments(ctx context.Context, r forge.Request) ([]forge.Comment, error) {
	notes, err := a.notes(ctx, r)
	return written(notes, r.URL), err
}

// CommentsSince reads from the last change backwards, since GitLab cannot filter notes by time.
func (a *adapter) CommentsSince(ctx context.Context, r forge.Request, since time.Time) ([]forge.Comment, error) {
	notes, err := a.newestNotes(ctx, r, "updated_at", func(n note) bool { return n.Updated.Before(since) })
	return written(notes, r.URL), err
}

// newestNotes lists a merge request's notes, newest first by the field named in by. It stops after the first page
// that has a note for which enough is true.
func (a *adapter) newestNotes(ctx context.Context, r forge.Request, by string, enough func(note) bool) ([]note, error) {
	fetch := pages[note](ctx, a, call{
		action: "list the comments of " + subject(r), path: requestPath(r) + "/notes",
		query: url.Values{"order_by": {by}, "sort": {"desc"}},
	})
	return rest.Pages(func(page int) ([]note, int, error) {
		notes, next, err := fetch(page)
		if slices.ContainsFunc(notes, enough) {
			next = 0
		}
		return notes, next, err
	})
}

// written converts the notes that are not system notes. page is the URL of the page that shows them, or "".
func written(notes []note, page string) []forge.Comment {
	notes = slices.DeleteFunc(notes, func(n note) bool { return n.System })
	return rest.OldestFirst(rest.Map(notes, func(n note) forge.Comment { return n.convert(page) }))
}

func (a *adapter) CreateComment(ctx context.Context, r forge.Request, body string) (forge.Comment, error) {
	return a.saveNote(ctx, r.URL, call{
		action: "comment on " + subject(r), method: http.MethodPost, path: requestPath(r) + "/notes",
		body: sdk.CreateMergeRequestNoteOptions{Body: new(a.renderable(ctx, body))},
	})
}

func (a *adapter) EditComment(ctx context.Context, r forge.Request, id int64, body string) (forge.Comment, error) {
	return a.saveNote(ctx, r.URL, call{
		action: fmt.Sprintf("edit comment %d of %s", id, subject(r)),
		method: http.MethodPut, path: fmt.Sprintf("%s/notes/%d", requestPath(r), id),
		body: sdk.UpdateMergeRequestNoteOptions{Body: new(a.renderable(ctx, body))},
	})
}

func (a *adapter) saveNote(ctx context.Context, page string, c call) (forge.Comment, error) {
	n, err := one[note](ctx, a, c)
	if err != nil {
		return forge.Comment{}, err
	}
	if n.ID == 0 {
		const text = "%s: GitLab read the text as quick actions and saved no comment"
		return forge.Comment{}, retry.Final(fmt.Errorf(text, c.action))
	}
	if n.Updated.IsZero() && c.method == http.MethodPut {
		// Using the creation time would let an earlier approval count as an approval of the new text.
		n.Updated = time.Now()
	}
	return n.convert(page), nil
}

func (a *adapter) React(ctx context.Context, r forge.Request, commentID int64) error {
	_, err := a.do(ctx, call{
		action: fmt.Sprintf("react to comment %d of %s", commentID, subject(r)),
		method: http.MethodPost, path: fmt.Sprintf("%s/notes/%d/award_emoji", requestPath(r), commentID),
		body: sdk.CreateAwardEmojiOptions{Name: "eyes"},
	}, nil)
	// GitLab answers 404 both for a repeated reaction and for a deleted comment. Neither needs any action.
	if errors.Is(err, forge.ErrNotFound) {
		return nil
	}
	return err
}
