package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/report/message"
)

func (st *stage) start(ctx context.Context, key string) error {
	if st.stopping.Load() {
		return errors.New("planwarden is shutting down")
	}
	return st.commit(ctx, func(c change) error { return c.start(c.tx.Run(key), st.ready) })
}

// start commits a run to its plans. From here on nothing of it is done twice.
func (c change) start(run *record.Run, ready judgement) error {
	r := c.request
	if run.Phase != record.Preparing || len(ready.Roots) == 0 || r.Facts.Head != ready.request.Facts.Head || r.Facts.State != ready.request.Facts.State {
		return errOvertaken
	}
	for _, root := range ready.Roots {
		if !c.wants(root.Root) || r.Root(root.Path).Outdated || slices.ContainsFunc(root.Planned.Locks, func(name string) bool { return c.tx.Lock(name).Stops(c.ref) }) {
			return errOvertaken
		}
		ledger := plan.ReadLedger(root.Planned.Review.Changes, strings.NewReader(""), nil)
		run.Steps = append(run.Steps, &record.Step{Root: root.Path, Plan: root.Plan, Kind: root.Planned.Kind, Phase: record.Queued, Counts: root.Planned.Review.Counts, Ledger: ledger})
	}
	run.Phase, run.Host = record.Started, c.host
	run.Head, run.Source, run.Approvers = r.Facts.Head, ready.request.Source, ready.Approvers
	if run.Started.IsZero() {
		run.Started = time.Now()
	}
	run.Deferred, run.Confirmed = nil, map[string]string{}
	for _, root := range ready.Deferred {
		run.Deferred, run.Confirmed[root.Path] = append(run.Deferred, root.Path), gate.Fingerprint([]gate.Root{root})
	}
	r.LastRun = run.ID
	c.recordConsent(run)
	c.replyTo(run)
	c.tx.Wake(requestQueue, c.ref.Key())
	return nil
}

// recordConsent tells the audit log, and in an emergency chat, on whose word a run starts.
func (c change) recordConsent(run *record.Run) {
	for _, approver := range run.Approvers {
		c.audit(approver, run.ID, record.EventApproval, "of commit "+run.Head)
	}
	if run.Emergency != "" {
		c.audit(run.Actor, run.ID, record.EventEmergency, run.Emergency)
		c.tell(fmt.Sprint("emergency:", run.ID), message.Emergency(run, c.request.Facts, c.forge.Dialect()))
	}
	c.audit(run.Actor, run.ID, string(record.Started), message.Trail(run))
}
