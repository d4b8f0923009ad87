package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
)

// deadline is how long anything may take on a slow, busy machine before a test gives up.
const deadline = 90 * time.Second

// request is a merge request, as its author and reviewers see it.
type request struct {
	*world
	number int64
	branch string
}

// open has the author push files to a new branch and open a request to main.
func (w *world) open(files testbed.Files) *request {
	w.branches++
	r := &request{world: w, branch: fmt.Sprint("change-", w.branches)}
	w.repo.Push(testbed.Author, r.branch, files)
	r.number = w.repo.Open(testbed.Author, r.branch, "main", "Change "+r.branch)
	w.t.Cleanup(func() {
		if w.t.Failed() {
			for _, comment := range w.repo.Comments(r.number) {
				w.t.Logf("on request %d, %s wrote:\n%s", r.number, comment.Author, comment.Body)
			}
			w.t.Logf("statuses: %v", w.repo.Statuses(w.repo.Head(r.number)))
		}
	})
	return r
}

// deploy takes files through plan, apply and merge.
func (w *world) deploy(files testbed.Files) {
	w.t.Helper()
	r := w.open(files)
	r.planned()
	if w.setup.approvals > 0 {
		r.approve(testbed.Reviewer)
	}
	r.applied("/apply")
	r.merge()
}

func (r *request) push(files testbed.Files) string {
	return r.repo.Push(testbed.Author, r.branch, files)
}
func (r *request) approve(user string) { r.repo.Approve(user, r.number) }
func (r *request) merge()              { r.repo.Merge(testbed.Operator, r.number) }

// ours lists the bot's comments that end in the marker with this name.
func (r *request) ours(name string) (found []testbed.Comment) {
	for _, comment := range r.repo.Comments(r.number) {
		if comment.Author == testbed.Bot &&
			strings.HasSuffix(strings.TrimSpace(comment.Body), "<!-- planwarden:"+name+" -->") {
			found = append(found, comment)
		}
	}
	return found
}

// await waits until the bot's one comment of a name satisfies ready, and returns its text.
func (r *request) await(name, what string, ready func(body string) bool) (body string) {
	r.t.Helper()
	eventually(r.t, what, func() bool {
		found := r.ours(name)
		if len(found) > 1 {
			r.t.Fatalf("the bot wrote %d comments as %s", len(found), name)
		}
		if len(found) == 1 {
			body = found[0].Body
		}
		return len(found) == 1 && ready(body)
	})
	return body
}

// summary waits until the summary holds all the words, and returns it.
func (r *request) summary(words ...string) string {
	r.t.Helper()
	return r.await("summary", fmt.Sprintf("the summary to hold %q", words),
		func(body string) bool { return holds(body, words...) })
}

// planned waits for the head's successful plan, and returns a summary that holds the words.
func (r *request) planned(words ...string) string {
	r.t.Helper()
	r.status("plan", "success")
	return r.summary(words...)
}

// status waits until "plan" or "apply" has a state on the head.
func (r *request) status(name, state string) {
	r.t.Helper()
	head := r.repo.Head(r.number)
	eventually(r.t, fmt.Sprintf("planwarden/%s to be %s", name, state),
		func() bool { return r.repo.Statuses(head)["planwarden/"+name].State == state })
}

// say comments as a user.
func (r *request) say(user, text string) (id int64) { return r.repo.Comment(user, r.number, text) }

// reply waits until the reply to a comment holds all the words, and returns it.
func (r *request) reply(id int64, words ...string) string {
	r.t.Helper()
	return r.await(fmt.Sprint("reply:", id), fmt.Sprintf("the reply to hold %q", words),
		func(body string) bool { return holds(body, words...) })
}

// outcome waits for the last word on a command, and fails unless it holds all the words.
func (r *request) outcome(id int64, words ...string) string {
	r.t.Helper()
	body := r.await(fmt.Sprint("reply:", id), "a final reply",
		func(body string) bool { return !strings.HasPrefix(body, "### ⏳") })
	wantAll(r.t, body, words...)
	return body
}

// applied gives a command as the operator, and fails unless it is applied.
func (r *request) applied(command string, words ...string) string {
	r.t.Helper()
	return r.outcome(r.say(testbed.Operator, command), append(words, " Applied")...)
}

// refused gives a command as the operator, and fails unless it is refused with all the words.
func (r *request) refused(command string, words ...string) string {
	r.t.Helper()
	return r.outcome(r.say(testbed.Operator, command), append(words, "was refused")...)
}

var confirmationOf = regexp.MustCompile(`/apply [^\x60]*--confirm [0-9a-f]{12}`)

// confirm waits until the summary offers a confirming command, and returns that.
func (r *request) confirm() string {
	r.t.Helper()
	return confirmationOf.FindString(r.planned("/apply --confirm "))
}

func eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(deadline); !done(); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("waited in vain for %s", what)
		}
	}
}

func holds(text string, words ...string) bool {
	for _, word := range words {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

func wantAll(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from:\n%s", word, text)
		}
	}
}

func wantNone(t testing.TB, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if strings.Contains(text, word) {
			t.Fatalf("%q is in:\n%s", word, text)
		}
	}
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
