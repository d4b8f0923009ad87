package gate

import (
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

// Access is what a user may do in a repository. Each level includes those before it.
type Access int

// The levels of access.
const (
	ReadAccess Access = iota
	// WriteAccess allows a user to push.
	WriteAccess
	// ApplyAccess is write access, and the right to apply at least some of the repository's roots.
	ApplyAccess
)

// Rights are a user's rights, as read from the forge.
type Rights struct {
	Access Access
	// Among holds the server's lists of appliers that name the user.
	Among []config.People
}

// Barred returns why a user may not give a command that needs some access.
func (r Rights) Barred(user forge.User, needs Access, repo config.Repo) []record.Refusal {
	switch {
	case r.Access >= needs:
		return nil
	case r.Access == ReadAccess || repo.Appliers == nil:
		return []record.Refusal{{Kind: record.RefuseNotWriter, User: user.Login}}
	}
	return []record.Refusal{{Kind: record.RefuseNotApplier, User: user.Login, Names: repo.Appliers.Names()}}
}

// BarredFrom returns why someone with ApplyAccess may not change the state of one root.
func (r Rights) BarredFrom(user forge.User, root string, o config.Ownership, repo config.Repo) []record.Refusal {
	if r.Access < ApplyAccess || len(repo.Roots) == 0 {
		return nil // Barred makes the whole decision.
	}
	for _, appliers := range repo.AppliersOf(o.Or(root)) {
		if !slices.ContainsFunc(r.Among, appliers.Equal) {
			names := appliers.Names()
			return []record.Refusal{{Kind: record.RefuseNotApplier, User: user.Login, Root: root, Names: names}}
		}
	}
	return nil
}

// appliers refuses the roots that the commenter may not apply.
func (f Facts) appliers(roots []Root) (refusals []record.Refusal) {
	for _, root := range roots {
		refusals = append(refusals, f.Rights.BarredFrom(f.Run.Actor, root.Path, root.Ownership, f.Repo)...)
	}
	return refusals
}

// ApprovalsRequired returns how many approvals an apply of some roots needs: the highest number that any of them needs.
func ApprovalsRequired(repo config.Repo, roots []Root) (required int) {
	if len(roots) == 0 {
		return repo.Approvals
	}
	for _, root := range roots {
		required = max(required, root.Settings(repo).Approvals)
	}
	return required
}
