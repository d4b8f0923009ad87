package bot

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/command"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// mergeCheckLimit is how long a forge may take to tell whether a request can be merged.
const mergeCheckLimit = 30 * time.Second

// judgement is a verdict, and the request that it was reached on.
type judgement struct {
	gate.Verdict
	request *record.Request
}

// judge reads everything afresh and puts a run through the gates.
func (s *scope) judge(ctx context.Context, key string) (judgement, error) {
	if err := s.checkHolders(ctx); err != nil {
		return judgement{}, err
	}
	if err := s.reconcile(ctx, reading{}); err != nil {
		return judgement{}, err
	}
	unshown := false
	facts, err := read(ctx, s, func(c change) gate.Facts {
		unshown = !c.request.IsShown(c.request.Offer) && c.effect(summaryEffect).Pending()
		return c.facts(c.tx.Run(key))
	})
	if err != nil {
		return judgement{}, err
	}
	if unshown {
		// Until then we can't tell what was on show when.
		return judgement{Verdict: gate.Verdict{Wait: "the summary to be updated"}}, nil
	}
	if err := s.askForge(ctx, &facts); err != nil {
		return judgement{}, err
	}
	return judgement{Verdict: gate.Apply(facts), request: facts.Request}, nil
}

// facts returns those that our own records and configuration hold.
func (c change) facts(run *record.Run) gate.Facts {
	facts := gate.Facts{
		Run: run, Request: c.request, Roots: c.roots(), Dialect: c.forge.Dialect(), Required: c.repo.Approvals, Repo: c.repo, Now: time.Now(), Freezes: c.tx.FreezesOn(c.ref.Forge, c.path, time.Now()), Reverter: c.reverter(),
		Pushers:   []forge.User{*c.tx.Pusher(c.ref, c.request.Facts.Head)},
		Impatient: !run.Checking.IsZero() && time.Since(run.Checking) > mergeCheckLimit,
	}
	if c.request.LastRun != 0 {
		facts.Last = c.run(c.request.LastRun)
	}
	for i, root := range facts.Roots {
		facts.Roots[i].Contended = c.contended(run, root.LocksIn(c.ref))
	}
	for name, value := range c.repo.ApplyEnv {
		if variable, ok := strings.CutPrefix(name, "TF_VAR_"); ok && value != c.repo.Env[name] {
			facts.ApplyVariables = append(facts.ApplyVariables, variable)
		}
	}
	slices.Sort(facts.ApplyVariables)
	return facts
}

// askForge adds the facts that only the forge has.
func (s *scope) askForge(ctx context.Context, facts *gate.Facts) (err error) {
	request := facts.Request.Facts
	if facts.Barred, err = s.bars(ctx, facts.Run.Actor, command.Apply); err != nil {
		return err
	}
	if facts.Run.Emergency != "" {
		if facts.MayEmergency, err = s.among(ctx, facts.Run.Actor, s.repo.Emergency); err != nil {
			return err
		}
	}
	if facts.Objectors, err = s.objectors(ctx, request); err != nil {
		return err
	}
	if s.repo.RequireMergeable && request.State == forge.Open {
		if facts.Merge, err = s.forge.Mergeability(ctx, request, []string{message.PlanStatus, message.ApplyStatus}); err != nil {
			return err
		}
	}
	// Where none is needed, approvals are only for the record.
	if err := s.askApprovals(ctx, facts); err != nil && facts.Required > 0 {
		return err
	}
	return nil
}

func (s *scope) askApprovals(ctx context.Context, facts *gate.Facts) error {
	request := facts.Request.Facts
	approvals, err := s.forge.Approvals(ctx, request)
	if err != nil || len(approvals) == 0 {
		return err
	}
	for _, approval := range approvals {
		writer, err := s.forge.CanWrite(ctx, s.path, approval.User)
		if err != nil {
			return fmt.Errorf("reading an approver's access: %w", err)
		}
		facts.Approvals = append(facts.Approvals, gate.Approval{Approval: approval, Writer: writer})
	}
	pusher, err := s.forge.Pusher(ctx, request)
	facts.Pushers = append(facts.Pushers, pusher)
	return err
}
