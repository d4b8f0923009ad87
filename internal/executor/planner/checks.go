package planner

import (
	"context"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/rules"
)

// checks returns the operator's checks that the job runs.
func (co *Checkout) checks() []config.Check {
	if co.job.SkipChecks {
		return nil
	}
	return co.job.Repo.Config.Checks
}

// runChecks adds a block finding for each of the operator's checks that does not accept the plan.
func (co *Checkout) runChecks(ctx context.Context, review *rules.Review) error {
	for _, check := range co.checks() {
		verdict, err := co.planner.opts.Engines.RunCheck(ctx, engine.CheckJob{
			Check: check, PlanJSON: co.planJSON, Dir: filepath.Join(co.slot.dir, "check"),
			CACerts: co.job.Repo.Config.CACerts,
		})
		if err != nil {
			return err
		}
		if verdict.Passed() {
			continue
		}
		secrets := co.Redactor()
		output := plan.RedactClean(verdict.Output, secrets)
		finding := rules.CheckRefused(check.Name, verdict.ExitCode, output)
		if verdict.Failure != "" {
			finding = rules.CheckBroken(check.Name, secrets.String(verdict.Failure), output)
		}
		review.Findings = append(review.Findings, finding)
	}
	rules.SortFindings(review.Findings)
	return nil
}
