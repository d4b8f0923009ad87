package gitea

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/planwarden/planwarden/internal/testbed"
)

// LineThreads lists the threads on a request's diff, oldest first. Gitea treats all comments on one line as a thread,
// but here each comment of the bot starts a new thread.
func (r *Repo) LineThreads(number int64) (threads []testbed.LineThread) {
	r.t.Helper()
	for _, review := range list[struct{ ID int64 }](r, pullPath(number)+"/reviews?") {
		var comments []struct {
			comment
			Path    string
			Line    int `json:"position"`
			OldLine int `json:"original_position"`
		}
		// A review that was deleted meanwhile has none.
		r.find(fmt.Sprintf("%s/reviews/%d/comments", pullPath(number), review.ID), &comments)
		for _, c := range comments {
			thread := testbed.LineThread{Path: c.Path, Line: c.Line - c.OldLine}
			thread.Comment = testbed.Comment{ID: c.ID, Author: c.User.Login, Body: c.Body}
			i := slices.IndexFunc(threads, func(t testbed.LineThread) bool {
				return t.Path == c.Path && t.Line == thread.Line
			})
			if i >= 0 && thread.Author != testbed.Bot {
				threads[i].Replies = append(threads[i].Replies, c.Body)
			} else {
				threads = append(threads, thread)
			}
		}
	}
	return threads
}

// ReplyOnLine comments on the line that another comment is on.
func (r *Repo) ReplyOnLine(user string, number, id int64, body string) {
	r.t.Helper()
	for _, t := range r.LineThreads(number) {
		if t.ID == id {
			reply := object{"path": t.Path, "body": body}
			reply["new_position"], reply["old_position"] = max(t.Line, 0), max(-t.Line, 0)
			review := object{"event": "COMMENT", "comments": []object{reply}}
			r.call(user, http.MethodPost, pullPath(number)+"/reviews", review, nil)
			return
		}
	}
	r.t.Fatalf("gitea: no thread of %s#%d starts with comment %d", r.path, number, id)
}
