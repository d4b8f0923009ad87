package local

import (
	"cmp"
	"context"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/rules/cause"
)

func (w *worksite) Causes(
	ctx context.Context, source record.Source, branch string, roots []cause.Root,
) ([]cause.Cause, error) {
	if err := w.obtain(ctx, source, branch); err != nil {
		return nil, err
	}
	mergeBase, err := w.mirror.MergeBase(ctx, source.Tip, source.Head)
	if err != nil {
		return nil, err
	}
	base, err := w.mirror.Tree(ctx, mergeBase)
	if err != nil {
		return nil, err
	}
	head, err := w.mirror.Tree(ctx, source.Head)
	if err != nil {
		return nil, err
	}
	code := cause.Code{Base: base, Head: head}
	if code.Folders, err = w.planner.Folders(ctx, w.plannerRepo(), source); err != nil {
		return nil, err
	}
	if code.Diff, err = w.mirror.Diff(ctx, mergeBase, source.Head); err != nil {
		return nil, err
	}
	if mergeBase != source.Tip {
		merged, err := w.mirror.Merge(ctx, source.Tip, source.Head)
		if err != nil {
			return nil, err
		}
		if code.FromMerged, err = w.mirror.Diff(ctx, merged, source.Head); err != nil {
			return nil, err
		}
	}
	causes := cause.Find(code, roots)
	return causes, cmp.Or(base.Err(), head.Err())
}
