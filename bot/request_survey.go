package bot

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/survey"
	"github.com/planwarden/planwarden/internal/report/message"
)

// codeSurvey is what git says that a request would change.
type codeSurvey struct {
	// obstacle, unless nil, stands in for all the rest. With err, it is git's failure.
	obstacle *record.Obstacle
	err      error

	source record.Source
	// roots holds every root of the source, touched or not. It is shared, and never changed.
	roots            map[string]survey.Root
	touched, removed []string
	// gone holds the removed roots as the tip has them, with the inputs of a destroy plan.
	gone map[string]survey.Root
	// own holds the roots as the request's own diff has them. It is nil for a
	// merged request that was not compared again.
	own map[string]survey.Root
	// leftBehind is what a merged request removed, which the tip no longer has.
	leftBehind []record.Removal
}

func (v codeSurvey) paths() []string { return slices.Sorted(maps.Keys(v.roots)) }

// root returns a root of the source, or else one that it removes.
func (v codeSurvey) root(path string) survey.Root {
	if root, exists := v.roots[path]; exists {
		return root
	}
	return v.gone[path]
}

func (v codeSurvey) removals() []record.Removal {
	list := slices.Clone(v.leftBehind)
	for _, path := range v.removed {
		root := v.gone[path]
		list = append(list, record.Removal{Path: path, Resources: root.Resources, OnTarget: true, Heirs: root.Heirs, Moved: root.Moved})
	}
	return list
}

// survey fetches the request's branches, unless it is given the tip of a fetch that was just made.
func (s *scope) survey(ctx context.Context, request forge.Request, before *record.Request, tip string) (_ codeSurvey, err error) {
	if obstacle, err := s.offTarget(ctx, request); obstacle != nil || err != nil {
		return codeSurvey{obstacle: obstacle}, err
	}
	merged := request.State == forge.Merged
	if tip == "" {
		tip, err = s.fetch(ctx, request.Target, request.Head)
	}
	if merged && errors.Is(err, git.ErrNoCommit) {
		// GitLab drops a request's ref two weeks after the merge.
		tip, err = s.fetch(ctx, request.Target, "")
	}
	if err != nil {
		return codeSurvey{}, err
	}

	source := record.Source{Tip: tip, Head: request.Head}
	if merged {
		source.Head = ""
	}
	v, err := s.compare(ctx, source)
	if err != nil || v.obstacle != nil || !merged {
		return v, err
	}

	// The tip has the request's changes already, so it cannot tell which those are.
	v.touched, v.leftBehind, v.own = before.Paths(), before.Removed, nil
	known := before.Facts.Head == request.Head && before.Obstacle == nil && len(before.Roots) > 0
	if known || !s.mirror.Has(ctx, request.Base, request.Head) {
		return v, nil
	}
	base, err := s.mirror.MergeBase(ctx, request.Base, request.Head)
	if err != nil {
		return codeSurvey{}, err
	}
	own, err := s.compare(ctx, record.Source{Tip: base, Head: request.Head})
	v.touched, v.leftBehind, v.own = append(v.touched, own.touched...), own.removals(), own.roots
	return v, err
}

// offTarget returns an obstacle for a request into a branch that is not applied from.
func (s *scope) offTarget(ctx context.Context, request forge.Request) (obstacle *record.Obstacle, err error) {
	main := request.DefaultBranch
	if main == "" {
		if main, err = s.forge.DefaultBranch(ctx, s.path); err != nil {
			return nil, err
		}
	}
	if s.repo.Targets(request.Target, main) {
		return nil, nil
	}
	return message.OffTarget(request.Target, main), nil
}

// compare finds the roots of a source, and those whose inputs differ from its tip's.
func (s *scope) compare(ctx context.Context, source record.Source) (codeSurvey, error) {
	found, err := s.planner.Survey(ctx, s.plannerRepo(), source)
	obstacle := message.SourceFault(err, s.explain)
	switch {
	case err != nil && obstacle == nil:
		return codeSurvey{}, err
	case found == nil:
		return codeSurvey{obstacle: obstacle}, nil
	}
	return codeSurvey{
		obstacle: obstacle, source: source, roots: found.Roots, own: found.Roots, gone: found.Removed,
		touched: slices.Clone(found.Touched), removed: slices.Sorted(maps.Keys(found.Removed)),
	}, nil
}
