package web_test

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/sample"
)

func TestAScheduledApplyStaysOnShowWithItsChangeHoweverManyRunsFollow(t *testing.T) {
	site := sample.New(t, sample.Setup{Empty: true})
	ref := record.Ref{Forge: "gitlab", Repo: "infra/prod", Number: 7}
	change := &record.ChangeRef{
		ID: 1, Receipt: record.TicketReceipt{Name: "C-000042", URL: "https://itop.example.com/42"},
	}
	now := time.Now()
	site.Update(func(tx *record.Tx) {
		add := func(run record.Run) {
			run.Ref = ref
			*tx.Run(run.Key()) = run
			tx.NoteRun(&run)
		}
		add(record.Run{
			ID: 1, Phase: record.Queued, Received: now.Add(-72 * time.Hour), Schedule: &record.Schedule{Head: "abc"},
			Wait: &record.Wait{Kind: record.WaitWindow, At: record.Local(now.Add(time.Hour).UTC()), Change: change},
		})
		tx.WakeAt(lifecycle.RunQueue, record.RunKey(ref, 1), now.Add(time.Minute))
		for id := range int64(60) {
			add(record.Run{
				ID: 2 + id, Phase: record.Succeeded, Received: now, Started: now, Ended: now, Change: change,
			})
		}
	})

	page := text(site.Admin().Get("/"))
	wantAll(t, page, "change C-000042 Waits for its start time", "under an approved change")
	wantNone(t, page, "no approval needed")
	status := site.Script(sample.AdminToken).Get("/api/v1/status").Body
	wantAll(t, status, `"waits_for":"its start time`, `"change_name":"C-000042"`,
		`"change_url":"https://itop.example.com/42"`)
	wantNone(t, text(site.User().Get("/")), "C-000042")
}
