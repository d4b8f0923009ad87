package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/testbed"
)

// stepFailure is the panic value of a failed step, so that the scenario needs no error checks. attempt turns it back
// into an error.
type stepFailure struct{ error }

// attempt runs steps until one goes wrong.
func attempt(steps func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case stepFailure:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	steps()
	return nil
}

// scenario acts as the users, and checks what planwarden does. It is the repository's testbed.T.
type scenario struct {
	*stage
	ctx context.Context
}

func (scenario) Helper() {}

func (scenario) Fatalf(format string, args ...any) { panic(stepFailure{fmt.Errorf(format, args...)}) }

func (t scenario) await(what string, done func() bool) {
	if err := t.service.await(t.ctx, what, done); err != nil {
		t.Fatalf("%w", err)
	}
}

func (t scenario) want(text string, words ...string) {
	for _, word := range words {
		if !strings.Contains(text, word) {
			t.Fatalf("%q is missing from what planwarden wrote:\n%s", word, text)
		}
	}
}

// wantLive checks what a root's state holds for a VM.
func (t scenario) wantLive(root string, want vm) {
	inputs, err := t.states.Inputs(root)
	if err != nil {
		t.Fatalf("read the state of %s: %w", root, err)
	}
	if got := inputs[want.address()]; !strings.Contains(got, want.image) {
		t.Fatalf("in the state of %s, %s is %q, and should run %s", root, want.name, got, want.image)
	}
}

// request is a pull request.
type request struct {
	scenario
	number int64
}

func (t scenario) open(branch, title string, files testbed.Files) request {
	t.repo.Push(testbed.Author, branch, files)
	r := request{t, t.repo.Open(testbed.Author, branch, "main", title)}
	r.did(testbed.Author, "opens "+t.repo.RequestURL(r.number))
	return r
}

func (t scenario) did(user, what string) { t.say("   %-10s  %s", user, what) }

// quote prints the heading of a comment by planwarden.
func (t scenario) quote(comment string) {
	heading, _, _ := strings.Cut(comment, "\n")
	t.did(testbed.Bot, strings.ReplaceAll(strings.TrimLeft(heading, "# "), "`", ""))
}

// comment returns planwarden's comment that has a marker, or "".
func (r request) comment(marker string) string {
	for _, c := range r.repo.Comments(r.number) {
		if c.Author == testbed.Bot && strings.Contains(c.Body, "<!-- planwarden:"+marker+" -->") {
			return c.Body
		}
	}
	return ""
}

// planned waits for the plan, and returns a summary that holds the words.
func (r request) planned(words ...string) string {
	head := r.repo.Head(r.number)
	var state string
	r.await("a plan", func() bool {
		state = r.repo.Statuses(head)["planwarden/plan"].State
		return state != "" && state != "pending"
	})
	summary := r.comment("summary")
	if state != "success" {
		r.Fatalf("the plan ended in %s:\n%s", state, summary)
	}
	r.want(summary, words...)
	r.quote(summary)
	return summary
}

var confirmation = regexp.MustCompile(`/apply --confirm [0-9a-f]{12}`)

// plannedLoss waits for a plan that replaces a VM, and returns the command that confirms it.
func (r request) plannedLoss(lost vm) string {
	return confirmation.FindString(r.planned("will be destroyed", lost.address(), lost.image, "/apply --confirm "))
}

func (r request) approve() {
	r.repo.Approve(testbed.Reviewer, r.number)
	r.did(testbed.Reviewer, "approves")
}

// command comments, and waits for a final reply that holds the words.
func (r request) command(text string, words ...string) {
	marker := fmt.Sprint("reply:", r.repo.Comment(testbed.Operator, r.number, text))
	r.did(testbed.Operator, text)
	var reply string
	r.await("the outcome of "+text, func() bool {
		reply = r.comment(marker)
		return reply != "" && !strings.HasPrefix(reply, "### ⏳")
	})
	r.want(reply, words...)
	r.quote(reply)
}

// settled waits for the status planwarden/apply.
func (r request) settled(state string) {
	head := r.repo.Head(r.number)
	r.await("planwarden/apply to be "+state, func() bool {
		return r.repo.Statuses(head)["planwarden/apply"].State == state
	})
}

func (r request) merge() {
	r.settled("success")
	r.repo.Merge(testbed.Operator, r.number)
	r.did(testbed.Operator, "merges")
}
