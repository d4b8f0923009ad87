package ci

import (
	"context"
	"maps"
	"regexp"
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

// parallelPlans is how many roots are planned at a time.
const parallelPlans = 4

// planMerge merges the merge request with tip, and plans the roots that it affects.
func (r *run) planMerge(ctx context.Context, tip string) (summary report.Summary, err error) {
	p, err := r.NewPlanner(&config.Server{CAFile: r.Job.CAFile}, r.dir, r.secrets)
	if err != nil {
		return summary, err
	}
	repo := r.repo()
	source := record.Source{Tip: tip, Head: r.Job.Request.Head}
	survey, err := p.Survey(ctx, repo, source)
	if obstacle := planner.Obstacle(err, r.redactError); obstacle != nil {
		return obstacleSummary(obstacle), nil
	}
	if err != nil {
		return summary, err
	}
	for _, path := range slices.Sorted(maps.Keys(survey.Removed)) {
		summary.Notices = append(summary.Notices, removalNotice(path, survey.Removed[path]))
	}
	if len(survey.UnreadVarFiles) > 0 {
		summary.Notices = append(summary.Notices, message.UnreadVarFiles(survey.UnreadVarFiles))
	}
	if len(survey.Touched) > 0 {
		roots := markdown.Line(strings.Join(survey.Touched, ", "))
		r.logf("Planning %s, on the merge of %s into %s.", roots, message.Short(source.Head), r.Job.Request.Target)
	}
	for _, name := range r.Env.Withheld(r.Job.Token) {
		if !slices.Contains(forgeVariables, name) {
			r.logf("The engine does not get %s, "+
				"which contains the token for comments. If the engine needs a token, give it a different one.", name)
		}
	}

	summary.Roots = make([]report.Root, len(survey.Touched))
	var group sync.WaitGroup
	slots := make(chan struct{}, parallelPlans)
	for i, path := range survey.Touched {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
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
	planned := result.Plan
	root := report.Root{
		Path:   job.Root,
		State:  report.Planned,
		Engine: planned.Engine,
		Review: planned.Review,
		Errors: planned.Errors,
	}
	if planned.Review == nil {
		root.State = report.PlanFailed
		if len(root.Errors) > 0 && stateTokenSetting.MatchString(root.Errors[0].Summary) {
			root.Errors[0].Detail = "In a CI job, set the variable " + stateTokenVariable + " instead. " +
				"For a plan, it only needs to read: on GitLab with the role Developer, on Gitea with read:package."
		}
	} else if len(planned.Mocked) > 0 {
		root.Note = "uses mock outputs of " + markdown.Cell(strings.Join(planned.Mocked, ", "))
	}
	return root
}

func (r *run) failedRoot(path string, err error) report.Root {
	return report.Root{Path: path, State: report.PlanFailed, Errors: []plan.Diagnostic{{Summary: r.redactError(err)}}}
}

func obstacleSummary(o *record.Obstacle) report.Summary {
	return report.Summary{Notices: []report.Notice{message.Obstacle(o)}}
}

func removalNotice(path string, root survey.Root) report.Notice {
	removal := record.Removal{Path: path, Resources: root.Resources, Heirs: root.Heirs, Moved: root.Moved}
	return message.Removed(removal, "Destroy its resources before you remove the code.")
}

// stateTokenSetting matches the server's settings that stateTokenVariable stands in for.
var stateTokenSetting = regexp.MustCompile(`state_(read_)?token`)
