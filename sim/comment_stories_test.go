package sim

import (
	"slices"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// longConversation returns an approved request with many comments. The summary is not the comment that changed last.
func (w *world) longConversation() *request {
	r := w.planned(adding("web"))
	w.runFor(20 * time.Second)
	w.approve(r, reviewer)
	w.settle()
	for range 2 {
		w.runFor(2 * time.Second)
		w.say(r, author, "Another remark.")
		w.settle()
	}
	w.want(w.happened["only the changed comments are listed"], "all comments were listed each time")
	return r
}

// deleteSummary deletes the summary and sends no webhook, as on GitLab.
func (r *request) deleteSummary() {
	summary := r.ours(record.SummaryEffect)[0]
	r.comments = slices.DeleteFunc(r.comments, func(c *comment) bool { return c == summary })
}

// backdate adds a comment with an earlier time than some comments that were already listed.
func (w *world) backdate(r *request, body string) *comment {
	at := r.comments[len(r.comments)-1].Created.Add(-time.Second)
	c := w.forge.addComment(r, operator, body)
	c.Created = at
	c.Updated = at
	return c
}

func TestALongConversation(t *testing.T) {
	stories := map[string]func(*world, *request){
		"an approval counts": func(w *world, r *request) {
			w.wantIn(w.do(r, "/apply"), "Applied")
		},
		"a command that appears late is answered": func(w *world, r *request) {
			late := w.backdate(r, "/help")
			w.forge.changed(r)
			w.settle()
			w.wantIn(r.text(record.ReplyEffect(late.ID)), "/apply")
		},
		"an edited command is refused": func(w *world, r *request) {
			edited := w.backdate(r, "/apply")
			edited.Updated = w.forge.now()
			edited.Edited = true
			w.forge.changed(r)
			w.settle()
			refusals := w.refusals(r, edited.ID)
			w.want(len(refusals) == 1 && refusals[0].Kind == record.RefuseEdited, "it is refused for %v", refusals)
		},
		"an edit to the summary voids the approval": func(w *world, r *request) {
			w.tamper(r)
			w.settle()
			w.wantSummary(r, "web")
			w.wantNoApply(r)
		},
		"so does its deletion": func(w *world, r *request) {
			r.deleteSummary()
			w.forge.changed(r)
			w.settle()
			w.wantSummary(r, "web")
			w.wantNoApply(r)
		},
		"even where the comments add up": func(w *world, r *request) {
			r.deleteSummary()
			w.backdate(r, "A remark that appears late.")
			w.wantNoApply(r)
		},
		"and the next write finds it gone": func(w *world, r *request) {
			r.deleteSummary()
			w.backdate(r, "A remark that appears late.")
			for range 2 {
				w.toggleDraft(r)
				w.settle()
			}
			w.wantSummary(r, "web")
			w.wantNoApply(r)
		},
	}
	for name, story := range stories {
		t.Run(name, func(t *testing.T) {
			tell(t, settings{approvals: 1, chatter: 50}, func(w *world) { story(w, w.longConversation()) })
		})
	}
}

// wantNoApply gives an /apply, which must be refused.
func (w *world) wantNoApply(r *request) {
	id := w.say(r, operator, "/apply")
	w.settle()
	w.want(len(w.refusals(r, id)) > 0, "/apply was not refused:\n%s", r.text(record.ReplyEffect(id)))
}
