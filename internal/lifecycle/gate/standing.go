package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// mergeCheckLimit is how long a forge may take to tell whether a request can be merged.
const mergeCheckLimit = 30 * time.Second

// Access is what a user may do in a repository. Each level includes those before it.
type Access int

// The levels of access.
const (
	ReadAccess Access = iota
	// WriteAccess is that of someone who may push.
	WriteAccess
	// ApplyAccess is that of a writer whom the server's `appliers` names, or of any writer if it is not set.
	ApplyAccess
)

// Barred returns why a user with some access may not give a command that needs another.
func Barred(user forge.User, has, needs Access, appliers *config.People) []record.Refusal {
	switch {
	case has >= needs:
		return nil
	case has == ReadAccess || appliers == nil:
		return []record.Refusal{{Kind: record.RefuseNotWriter, User: user.Login}}
	}
	return []record.Refusal{{Kind: record.RefuseNotApplier, User: user.Login, Names: names(appliers)}}
}

func names(people *config.People) []string { return slices.Concat(people.Users, people.Groups) }

// Standing lists why a request cannot be planned or applied at all.
func Standing(request *record.Request) []record.Refusal {
	switch {
	case request.Closed():
		return record.Refuse(record.RefuseClosed)
	case request.Obstacle != nil:
		return []record.Refusal{{Kind: record.RefuseObstacle, Obstacle: request.Obstacle}}
	}
	return nil
}

func (f Facts) standing() []record.Refusal {
	refusals := slices.Concat(Barred(f.Run.Actor, f.Access, ApplyAccess, f.Repo.Appliers), f.emergency())
	for _, user := range f.Objectors {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseChangesRequested, User: user.Login})
	}
	if last := f.Last; last != nil && last.WentWrong() && f.Run.Received.Before(last.Ended) {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseEarlierFailure})
	}
	if f.Request.Facts.Draft && f.Request.Facts.State == forge.Open {
		refusals = append(refusals, record.Refusal{Kind: record.RefuseDraft})
	}
	return append(refusals, Standing(f.Request)...)
}

// emergency refuses --emergency to those whom the server does not name.
func (f Facts) emergency() []record.Refusal {
	switch {
	case f.Run.Emergency == "" || f.MayEmergency:
		return nil
	case f.Repo.Emergency == nil:
		return record.Refuse(record.RefuseNoEmergencies)
	}
	return []record.Refusal{{Kind: record.RefuseNotForEmergency, User: f.Run.Actor.Login, Names: names(f.Repo.Emergency)}}
}

// awaitsMergeability reports whether the forge is still checking, and has not had time enough yet.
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
