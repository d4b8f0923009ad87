package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// mergeCheckLimit is how long a forge may take to tell whether a request can be merged.
const mergeCheckLimit = 30 * time.Second

// RequestRefusals lists why a request cannot be planned or applied at all.
func RequestRefusals(request *record.Request) []record.Refusal {
	switch {
	case request.Closed():
		return record.Refuse(record.RefuseClosed)
	case request.Obstacle != nil:
		return []record.Refusal{{Kind: record.RefuseObstacle, Obstacle: request.Obstacle}}
	}
	return nil
}

func (f Facts) eligibility() []record.Refusal {
	refusals := slices.Concat(f.Rights.Barred(f.Run.Actor, ApplyAccess, f.Repo), f.emergency())
	for _, user := range f.Objectors {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseChangesRequested, User: user.Login})
	}
	if last := f.Last; last != nil && last.WentWrong() && f.Run.Received.Before(last.Ended) {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseEarlierFailure})
	}
	if f.Request.Facts.Draft && f.Request.Facts.State == forge.Open {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseDraft})
	}
	return append(refusals, RequestRefusals(f.Request)...)
}

// emergency refuses --emergency from a user whom the server's configuration does not name.
func (f Facts) emergency() []record.Refusal {
	switch {
	case f.Run.Emergency == "" || f.MayEmergency:
		return nil
	case f.Repo.Emergency == nil:
		return record.Refuse(record.RefuseNoEmergencies)
	}
	names := f.Repo.Emergency.Names()
	return []record.Refusal{{Kind: record.RefuseNotForEmergency, User: f.Run.Actor.Login, Names: names}}
}

// awaitsMergeability reports whether the forge is still checking for mergeability, within mergeCheckLimit.
func (f Facts) awaitsMergeability() bool {
	return f.Merge.Checking && (f.Run.Checking.IsZero() || f.Now.Sub(f.Run.Checking) <= mergeCheckLimit)
}

func (f Facts) mergeability() (refusals []record.Refusal) {
	if f.Merge.Checking && len(f.Merge.Obstacles) == 0 {
		return record.Refuse(record.RefuseMergeUnknown)
	}
	for _, obstacle := range f.Merge.Obstacles {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseUnmergeable, Cause: obstacle})
	}
	return refusals
}
