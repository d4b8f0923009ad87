package ci

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/report/message"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// atOnce is how many roots are planned at a time.
const atOnce = 4

// planMerge plans the roots that the request touches, on its merge with the tip.
func (r *run) planMerge(ctx context.Context, tip string) (summary report.Summary, err error) {
	p, err := r.NewPlanner(&config.Server{CAFile: r.Job.CAFile}, r.dir, r.secrets)
	if err != nil {
		return summary, err
	}
	repo, source := r.repo(), record.Source{Tip: tip, Head: r.Job.Request.Head}
	survey, err := p.Survey(ctx, repo, source)
	if obstacle := message.SourceFault(err, r.explain); obstacle != nil {
		return stopped(obstacle), nil
	} else if err != nil {
		return summary, err
	}
	for _, path := range slices.Sorted(maps.Keys(survey.Removed)) {
		summary.Notices = append(summary.Notices, removal(path, survey.Removed[path]))
	}
	if len(survey.Touched) > 0 {
		r.say("Planning %s, on the merge of %s into %s.", markdown.Line(strings.Join(survey.Touched, ", ")), message.Short(source.Head), r.Job.Request.Target)
	}
	for _, name := range r.Env.Withheld(r.Job.Token) {
		if !slices.Contains(forgeVariables, name) {
			r.say("The engine does not get %s, which holds the token that comments. If it needs that, give it another token.", name)
		}
	}

	summary.Roots = make([]report.Root, len(survey.Touched))
	var group sync.WaitGroup
	turns := make(chan struct{}, atOnce)
	for i, path := range survey.Touched {
		turns <- struct{}{}
		group.Go(func() {
			defer func() { <-turns }()
			summary.Roots[i] = r.planRoot(ctx, p, planner.Job{Repo: repo, Owner: "ci", Source: source, Root: path})
		})
	}
	group.Wait()
	return summary, ctx.Err()
}

func (r *run) planRoot(ctx context.Context, p *planner.Planner, job planner.Job) report.Root {
	result, err := p.Plan(ctx, job)
	if err != nil {
		return r.failedRoot(job.Root, err)
	}
	made := result.Plan
	root := report.Root{Path: job.Root, State: report.Planned, Engine: made.Engine, Review: made.Review, Errors: made.Errors}
	if made.Review == nil {
		root.State = report.PlanFailed
		if len(root.Errors) > 0 && strings.Contains(root.Errors[0].Summary, "state_token") {
			root.Errors[0].Detail = "In a CI job, set the variable " + stateTokenVariable + " instead. The role Developer is enough for a plan."
		}
	} else if len(made.Mocked) > 0 {
		root.Note = "uses mock outputs of " + markdown.Cell(strings.Join(made.Mocked, ", "))
	}
	return root
}

func (r *run) failedRoot(path string, err error) report.Root {
	return report.Root{Path: path, State: report.PlanFailed, Errors: []plan.Diagnostic{{Summary: r.explain(err)}}}
}

func stopped(o *record.Obstacle) report.Summary {
	return report.Summary{Notices: []report.Notice{{Title: o.Title, Body: o.Remedy, Grave: true}}}
}

func removal(path string, root survey.Root) report.Notice {
	return message.Removed(record.Removal{Path: path, Resources: root.Resources, Heirs: root.Heirs, Moved: root.Moved}, "Destroy that before the code goes.")
}
