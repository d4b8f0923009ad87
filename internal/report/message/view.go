package message

import (
	"maps"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/gate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/rules"
)

// View is how a merge request stands.
type View struct {
	Request *record.Request
	Roots   []gate.Root
	// Previous holds, by root, the review before the current one.
	Previous map[string]*rules.Review
	// Last is the last run that started, or nil. LastReply links to its reply.
	Last      *record.Run
	LastReply string
	// Collisions tell of other open requests that claim the same VMID or address.
	Collisions []report.Notice
	// Page and LastPage are the dashboard's for the request and for Last, or "".
	Page, LastPage string
	// Freezes are those that were set through the API and cover the repository Now.
	Freezes []record.Freeze
	Now     time.Time
	Repo    config.Repo
	Dialect forge.Dialect
}

// Planning reports whether a root's plan is still being made.
func (v View) Planning() bool {
	return len(v.where(func(r gate.Root) bool { return r.Planned == nil || r.Outdated })) > 0
}

// Unapplied lists the roots that have something left to apply, or may have.
func (v View) Unapplied() []gate.Root { return v.where(func(r gate.Root) bool { return !r.Done() }) }

// WorthAComment reports whether there is enough to tell for a first comment.
func (v View) WorthAComment() bool {
	switch r := v.Request; {
	case r.Facts.State == forge.Closed:
		return false
	case r.Obstacle != nil:
		return r.Obstacle.Kind != record.Foreign
	default:
		return len(r.Removed) > 0 || len(v.where(func(r gate.Root) bool { return r.Planned != nil })) > 0
	}
}

// Destructive reports whether something is lost, or was, by one of the plans.
func (v View) Destructive() bool {
	return slices.ContainsFunc(reviews(v.Roots), func(r rules.Review) bool { return len(r.Destructive()) > 0 })
}

// Complete reports whether an apply has left nothing of an open request's head to do.
// A rollback never has, since it undoes the request.
func (v View) Complete() bool {
	r := v.Request
	applied := v.Last != nil && v.Last.Phase == record.Succeeded && v.Last.Head == r.Facts.Head
	applied = applied && !slices.ContainsFunc(v.Last.Steps, func(s *record.Step) bool { return s.Kind == record.Rollback })
	return applied && r.Facts.State == forge.Open && r.Obstacle == nil && len(r.Runs)+len(v.Unapplied())+len(v.unbuilt()) == 0
}

// Offer returns the changes that the summary of this view shows.
func (v View) Offer() record.Offer {
	r := v.Request
	if r.Obstacle != nil {
		return r.Offer
	}
	offer := record.Offer{Head: r.Offer.Head, Digests: map[string]string{}, Foreseeable: !r.Bygone && len(r.Asked) == 0}
	maps.Copy(offer.Digests, r.Offer.Digests)
	maps.DeleteFunc(offer.Digests, func(path, _ string) bool { return r.Root(path) == nil })
	for _, root := range v.Roots {
		offer.Foreseeable = offer.Foreseeable && !root.Wished()
		if root.Failed() {
			delete(offer.Digests, root.Path)
		} else if root.Planned != nil {
			offer.Digests[root.Path] = root.Planned.Digest
		}
	}
	if !v.Planning() {
		offer.Head = r.Facts.Head
	}
	return offer
}

// unbuilt lists the roots of an open request that are planned as a destroy, though their code stays.
func (v View) unbuilt() []gate.Root {
	return v.where(func(r gate.Root) bool {
		return r.Destroy && !r.Gone && r.Rollback == 0 && v.Request.Facts.State == forge.Open
	})
}

// masked lists those of them with nothing to destroy. Such a plan says nothing of what their code would do.
func (v View) masked() []gate.Root {
	return slices.DeleteFunc(v.unbuilt(), func(r gate.Root) bool { return r.Applied || !r.Done() })
}

// appliesOnMerge reports whether the way on is to merge first.
func (v View) appliesOnMerge() bool {
	return v.Repo.ApplyAfterMerge && v.Request.Facts.State == forge.Open
}

func (v View) applying() bool { return v.Last != nil && v.Last.Phase == record.Started }

// failed reports whether the last apply went wrong, with no push since, and
// nobody has had a plan show that nothing is left of it.
func (v View) failed() bool {
	if v.Last == nil || !v.Last.WentWrong() || v.Last.EndHead != v.Request.Facts.Head {
		return false
	}
	return v.Last.Phase == record.Unknown || v.Request.Rechecked.Before(v.Last.Ended) || len(v.Unapplied()) > 0
}

func (v View) where(keep func(gate.Root) bool) []gate.Root {
	return slices.DeleteFunc(slices.Clone(v.Roots), func(r gate.Root) bool { return !keep(r) })
}

func paths(roots []gate.Root) []string {
	names := make([]string, len(roots))
	for i, root := range roots {
		names[i] = root.Path
	}
	return names
}
