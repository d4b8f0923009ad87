// Package sample serves the dashboard and the API over a store that holds a
// busy day, with reviews and ledgers from the corpus.
package sample

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/rules"
)

var dialect = forge.Dialect{Noun: "merge request", Sigil: "!"}

// day writes records as the bot would.
type day struct {
	t   testing.TB
	tx  *record.Tx
	now time.Time
}

func (d day) request(repo forge.Repo, number int64, title string, state forge.State) *record.Request {
	ref := d.tx.Identify("gitlab", repo, d.now).With(number)
	r := d.tx.Request(ref)
	*r = record.Request{Ref: ref, Reads: 1, Facts: forge.Request{
		Repo: repo.Path, Number: number, Title: title, State: state, Author: forge.User{ID: 1, Login: "author"},
		URL:  fmt.Sprintf("https://gitlab.example.com/%s/-/merge_requests/%d", repo.Path, number),
		Head: fmt.Sprintf("%07x", 0x3fa91c2*(number%50+1)), Source: fmt.Sprint("change-", number), Target: "main",
	}}
	return r
}

// plan gives a request a root, planned as in a folder of the corpus.
func (d day) plan(r *record.Request, root, folder string) *record.Plan {
	read, err := plan.Read(bytes.NewReader(corpus.File(d.t, folder, "plan.json")), plan.Options{})
	if err != nil {
		d.t.Fatal(err)
	}
	p := &record.Plan{
		ID: r.Ref.Key() + ":" + root, Kind: record.Change, Root: root, Engine: "OpenTofu 1.11.5", Digest: folder,
		Locks:  []string{record.RootLock(r.Ref, root)},
		Review: new(rules.NewReview(read, rules.Check(rules.Input{Plan: read}))),
	}
	d.tx.AddPlan(p, nil)
	r.Roots = append(r.Roots, &record.Root{
		Path: root, State: record.RootPlanned, Inputs: folder, Since: d.now, Plan: p.ID,
		Why: []string{root + "/main.tf: in the root"},
	})
	d.tx.Lock(p.Locks[0]).Watchers = []record.Ref{r.Ref}
	return p
}

func (d day) run(r *record.Request, id int64, actor string, age time.Duration) *record.Run {
	run := d.tx.Run(record.RunKey(r.Ref, id))
	*run = record.Run{
		Ref: r.Ref, ID: id, URL: fmt.Sprint(r.Facts.URL, "#note_", id), Actor: forge.User{Login: actor},
		Received: d.now.Add(-age), Phase: record.Queued,
	}
	d.tx.NoteRun(run)
	d.audit(record.Audit{Ref: r.Ref, Actor: actor, Event: "command", Comment: id, Detail: "/apply"})
	return run
}

// apply records a run's apply of one root, from an apply in the corpus. With the phase Started, it is half done.
func (d day) apply(run *record.Run, root, name string, phase record.Phase) {
	r := d.tx.Request(run.Ref)
	p := d.plan(r, root, "applies/"+name)
	log := corpus.File(d.t, "applies", name, "apply.jsonl")
	if phase == record.Started {
		log = log[:bytes.LastIndex(log, []byte(`"apply_complete"`))]
		log = log[:bytes.LastIndexByte(log, '\n')+1]
	}
	step := &record.Step{
		Root: root, Plan: p.ID, Phase: phase, Counts: p.Review.Counts,
		Ledger: plan.ReadLedger(p.Review.Changes, bytes.NewReader(log), redact.New()),
	}
	run.Phase = phase
	run.Steps = append(run.Steps, step)
	run.Head = r.Facts.Head
	run.Started = run.Received.Add(2 * time.Second)
	run.Approvers = []forge.User{{Login: "reviewer"}}
	r.LastRun = run.ID
	d.tx.NoteRoot(run, root)
	d.tx.SetLog(run.Key(), root, record.Log{Text: messages(log)})
	lock := d.tx.Lock(p.Locks[0])
	lock.Changed = run.Started
	if r.Facts.State == forge.Open {
		d.hold(p.Locks[0], r)
	}
	switch phase {
	case record.Started:
		lock.Queue = []string{run.Key()}
		r.Runs = []int64{run.ID}
		r.Root(root).Reserve(run.ID)
	case record.Succeeded:
		step.Check = &record.Check{}
		r.Root(root).Reserve(run.ID)
		r.Root(root).MarkApplied(record.Settled)
		fallthrough
	default:
		run.Ended, run.EndHead = run.Started.Add(74*time.Second), run.Head
	}
	d.audit(record.Audit{
		Ref: run.Ref, Actor: run.Actor.Login, Event: string(phase), Comment: run.ID, Detail: message.Authorization(run),
	})
}

func (d day) refuse(run *record.Run, refusals ...record.Refusal) {
	run.Phase, run.Refusals, run.Ended = record.Refused, refusals, run.Received
	for _, refusal := range refusals {
		// Format 1 has a refusal's text as the entry's detail.
		entry := record.Audit{
			Ref: run.Ref, Actor: run.Actor.Login, Event: "refused", Comment: run.ID, Detail: refusal.Reason,
		}
		if refusal.Kind != "" {
			entry.Refusals = []record.Refusal{refusal}
		}
		d.audit(entry)
	}
}

func (d day) wait(run, ahead *record.Run, lock string) {
	run.Wait = &record.Wait{Kind: record.WaitLock, Other: ahead.Ref, User: ahead.Actor.Login}
	d.tx.Lock(lock).Queue = []string{ahead.Key(), run.Key()}
}

func (d day) hold(name string, r *record.Request) {
	lock := d.tx.Lock(name)
	lock.State = record.LockHeld
	lock.Holder = r.Ref
}

func (d day) audit(entry record.Audit) { d.tx.Audit(entry, time.Now()) }

func messages(log []byte) string {
	var text strings.Builder
	for line := range bytes.Lines(log) {
		var event struct {
			Message string `json:"@message"`
		}
		if json.Unmarshal(line, &event) == nil {
			text.WriteString(event.Message + "\n")
		}
	}
	return text.String()
}
