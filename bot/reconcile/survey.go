package reconcile

import (
	"context"
	"errors"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/plans"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// survey finds the merge request's roots. It fetches the branches, unless tip comes from a fetch that was just made.
func (r reader) survey(
	ctx context.Context, request forge.Request, before *record.Request, tip string,
) (plans.Code, error) {
	obstacle := r.Obstacle()
	if r.Repo.Broken != "" {
		return plans.Code{Obstacle: obstacle}, nil // With broken settings, its target branches are not known.
	}
	var err error
	main := request.DefaultBranch
	if main == "" {
		if main, err = r.Forge.DefaultBranch(ctx, r.Path); err != nil {
			return plans.Code{}, err
		}
	}
	if !r.Repo.Targets(request.Target, main) {
		obstacle = &record.Obstacle{Kind: record.OffTarget, Target: request.Target, DefaultBranch: main}
	}
	if obstacle != nil {
		return plans.Code{Obstacle: obstacle}, nil
	}

	if tip == "" {
		tip, err = r.Code.Fetch(ctx, request.Target, request.Head)
	}
	if request.State == forge.Merged && errors.Is(err, executor.ErrNoCommit) {
		// GitLab drops a request's ref two weeks after the merge.
		tip, err = r.Code.Fetch(ctx, request.Target, "")
	}
	if err != nil {
		return plans.Code{}, err
	}
	if request.State == forge.Merged {
		return r.surveyMerged(ctx, request, before, tip)
	}
	return r.compare(ctx, record.Source{Tip: tip, Head: request.Head})
}

// surveyMerged finds the roots of a merged request at the tip of its target. The tip already has the request's changes,
// so the changed roots come from the stored record, or from the merge base.
func (r reader) surveyMerged(
	ctx context.Context, request forge.Request, before *record.Request, tip string,
) (plans.Code, error) {
	code, err := r.compare(ctx, record.Source{Tip: tip})
	if err != nil || code.Obstacle != nil {
		return code, err
	}
	code.Touched = append(before.Paths(), before.Unplanned...)
	code.LeftBehind = before.Removed
	code.Own = nil
	if err := r.addUnseenMerges(ctx, &code, request, before); err != nil {
		return plans.Code{}, err
	}
	known := before.Facts.Head == request.Head && before.Obstacle == nil && len(before.Roots) > 0
	// A root that was never planned has no record of its hooks and owners.
	if known && len(before.Unplanned) == 0 || !r.Code.Has(ctx, request.Base, request.Head) {
		return code, nil
	}
	base, err := r.Code.MergeBase(ctx, request.Base, request.Head)
	if err != nil {
		return plans.Code{}, err
	}
	own, err := r.compare(ctx, record.Source{Tip: base, Head: request.Head})
	code.Touched = append(code.Touched, own.Touched...)
	code.LeftBehind = own.Removals()
	code.Own = own.Roots
	return code, err
}

// addUnseenMerges handles a request that was merged into a newer target than the one that it was last read with. Its
// changes may then touch more roots, and its plans may lack the code of the other merges.
func (r reader) addUnseenMerges(
	ctx context.Context, code *plans.Code, request forge.Request, before *record.Request,
) error {
	merge := request.MergeCommit
	if before.Facts.State != forge.Open || merge == "" || !r.Code.Has(ctx, merge+"^") {
		return nil
	}
	parent, err := r.Code.MergeBase(ctx, merge+"^", merge)
	if err != nil || parent == before.Source.Tip {
		return err
	}
	merged, err := r.compare(ctx, record.Source{Tip: parent, Head: merge})
	code.Touched = append(code.Touched, merged.Touched...)
	code.AtMerge = merged.Roots
	return err
}

// compare finds the roots of a source, and those whose inputs differ from its tip's.
func (r reader) compare(ctx context.Context, source record.Source) (plans.Code, error) {
	found, obstacle, err := r.Code.Survey(ctx, source)
	return plans.NewCode(source, found, obstacle), err
}
