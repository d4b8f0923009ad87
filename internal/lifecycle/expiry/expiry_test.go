package expiry

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

func TestExpiry(t *testing.T) {
	const day = 24 * time.Hour
	s := memory.New()
	service := lifecycle.Offline(s, &config.Server{MaxPlanAge: day, Limits: config.DefaultLimits}, time.Now)
	service.Config.Limits.KeepAuditDays = 365
	// A damaged record comes before all others of its kind, and must stop nothing.
	damaged := map[string][]byte{
		"request/a:damaged:1": []byte("{"), "lock/damaged": []byte("{"), "audit/0": []byte("{"),
	}
	if err := s.Commit(t.Context(), store.Change{Put: damaged}); err != nil {
		t.Fatal(err)
	}
	old := time.Now().Add(-100 * day)
	// Each has a superseded plan 1, an applied plan 2 and a current plan 3.
	requests := map[int64]func(*record.Tx, *record.Request){
		1: func(tx *record.Tx, r *record.Request) {
			tx.Reversal(r.Ref).Request = &forge.Request{Number: 11}
			tx.Lock("state:watched-by-the-expired").Watchers = []record.Ref{r.Ref}
		},
		10: func(_ *record.Tx, r *record.Request) { r.Facts.State = forge.Open },
		11: func(_ *record.Tx, r *record.Request) { r.ReadAt = time.Now() },
		12: func(_ *record.Tx, r *record.Request) { r.Holds = []string{"root"} },
		13: func(tx *record.Tx, r *record.Request) { tx.Effect(r.Ref.Key() + ":ticket:7").Revision = 1 },
		14: func(tx *record.Tx, r *record.Request) { tx.Ticket(record.TicketKey(r.Ref, 7)).ID = 7 },
		15: func(tx *record.Tx, r *record.Request) { tx.Reversal(r.Ref).Request = &forge.Request{Number: 10} },
	}
	err := service.Update(t.Context(), func(tx *record.Tx) error {
		tx.Installation().Started = old
		tx.Audit(record.Audit{Event: "command"}, time.Now())
		tx.Audit(record.Audit{Event: "command", Ref: record.Ref{Forge: "f", Repo: "r"}}, old.AddDate(-20, 0, 0))
		*tx.Commands("f", forge.User{ID: 1}) = []time.Time{old}
		repo := tx.Identify("f", forge.Repo{Path: "r"}, time.Now())
		for name, news := range map[string]struct {
			at   time.Time
			done int64
		}{"old": {old, 1}, "owed": {old, 0}, "new": {time.Now(), 1}} {
			*tx.Effect(repo.Key() + ":" + name) = record.Effect{
				Revision: 1, Done: news.done, Want: record.Want{Chat: &record.Chat{Time: news.at}},
			}
		}
		tx.Lock("state:old").Changed, tx.Lock("state:new").Changed, tx.Lock("root:f:r:applied").Changed = old,
			time.Now(), old
		tx.Lock("state:held").State, tx.Lock("group:wanted").Queue = record.LockHeld, []string{"run"}
		tx.Lock("state:unsaved").Unsaved = []record.UnsavedState{{Root: "web"}}
		for number, differ := range requests {
			ref := record.Ref{Forge: "f", Repo: "r", Number: number}
			key, r := ref.Key()+":", tx.Request(ref)
			*r = record.Request{
				Ref: ref, Reads: 1, ReadAt: old, Facts: forge.Request{State: forge.Merged},
				Roots: []*record.Root{{Path: "web", Plan: key + "3"}},
			}
			for _, n := range []string{"1", "2", "3"} {
				tx.AddPlan(&record.Plan{ID: key + n, Made: old, Locks: []string{"root"}}, []byte("sealed"))
			}
			run := tx.Run(key + "7")
			*run = record.Run{Ref: ref, ID: 7, Received: old, Steps: []*record.Step{{Root: "web", Plan: key + "2"}}}
			tx.DropBundle(key + "2")
			tx.NoteRun(run)
			tx.NoteRoot(run, "web")
			tx.SetLog(run.Key(), "web", record.Log{Text: "done"})
			tx.Effect(key+"summary").Sent, *tx.Edited(ref, 7), tx.Pusher(ref, "head").ID = true, true, 1
			tx.Lock("root").Watchers = append(tx.Lock("root").Watchers, ref)
			differ(tx, r)
		}
		return nil
	})
	if failure := Run(t.Context(), service); errors.Join(err, failure) != nil {
		t.Fatal(err, failure)
	}

	stored, err := s.List(t.Context(), "")
	if err != nil {
		t.Fatal(err)
	}
	var keys, all string
	for _, one := range stored {
		keys, all = keys+one.Key+"\n", all+string(one.Value)
	}
	for pattern, want := range map[string]int{
		`f:r:1\b`: 0, `request/f:r:1\d`: 6, `\nhistory/`: 6, `log/`: 6, `audit/2`: 1, `damaged|audit/0`: 3, `pace/`: 0,
		`plan/.*:1\n`: 0, `plan/.*:2\n`: 6, `plan/.*:3\n`: 6, `bundle/.*:[13]\n`: 0,
		`reversal/`: 1, `f:r:0:old`: 0, `f:r:0:(owed|new)`: 2, `lock/state:(old|watched)`: 0, `lock/`: 7,
	} {
		if got := len(regexp.MustCompile(pattern).FindAllString(keys, -1)); got != want {
			t.Errorf("%d keys match %q, want %d, of:\n%s", got, pattern, want, keys)
		}
	}
	if strings.Contains(all, `"number":1}`) {
		t.Error("the expired request still watches its lock")
	}
	if since, _ := record.View(t.Context(), s,
		func(tx *record.Tx) time.Time { return tx.Installation().Since() }); !since.After(old) {
		t.Error("the expired request's comments would be commands again")
	}
}
