package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// RestoreFingerprint returns the fingerprint that confirms the guests that a restore overwrites or
// stops, or "" if there are none.
func RestoreFingerprint(restore *record.Restore) string {
	var stakes []string
	for _, guest := range restore.Guests {
		if displaced := guest.Displaces(); displaced != nil {
			lost := guest.Lost
			stakes = append(stakes, hashing.Sum(lost.RunKey(), lost.Root, lost.Address, displaced.Identity))
		}
	}
	if len(stakes) == 0 {
		return ""
	}
	slices.Sort(stakes)
	return hashing.Sum(stakes...)[:12]
}

// ApprovalsToOverwrite returns how many approvals a restore needs to displace complete guests.
func ApprovalsToOverwrite(repo config.Repo, restore *record.Restore) (required int) {
	for _, guest := range restore.Guests {
		if displacesWholeGuest(guest) {
			required = max(required, repo.ForRoot(guest.Lost.Ownership.Or(guest.Lost.Root)).Approvals)
		}
	}
	return required
}

// RestoreFacts are all the inputs of the decision on a /restore.
type RestoreFacts struct {
	Run *record.Run
	// Required is what ApprovalsToOverwrite returns, and Approvals are the request's approvals.
	Required  int
	Approvals []record.Approval
	// Earlier are the request's restores that were refused with the same fingerprint, oldest first.
	Earlier []*record.Run
}

// Restore decides whether a restore may overwrite or stop the guests that are in its way, and returns the users
// who approved that. A restore into free VMIDs needs no approval, because on-call staff work alone. No window
// or freeze stops a restore.
func Restore(f RestoreFacts) (approvers []forge.User, refusals []record.Refusal) {
	restore := f.Run.Restore
	fingerprint := RestoreFingerprint(restore)
	if fingerprint == "" {
		return nil, nil
	}
	refusal := record.Refusal{Kind: record.RefuseOverwrite, Subject: f.Run.Confirm, Fingerprint: fingerprint}
	approvers = f.approvers(fingerprint)
	if len(approvers) < f.Required && slices.ContainsFunc(restore.Guests, displacesWholeGuest) {
		refusal.Approvals = &record.ApprovalShortfall{Required: f.Required, Given: len(approvers)}
	}
	if f.Run.Confirm != fingerprint || refusal.Approvals != nil {
		return nil, []record.Refusal{refusal}
	}
	return approvers, nil
}

// displacesWholeGuest reports whether the restore displaces a guest other than the failed run's incomplete replacement.
func displacesWholeGuest(g *record.GuestRestore) bool {
	displaced := g.Displaces()
	failedRun := g.Lost.Cause == record.NotReplaced || g.Lost.Cause == record.MayBeGone
	return displaced != nil && (!displaced.Tainted || !failedRun)
}

// approvers returns the other users who have approved since the overwrite was first shown. Most forges accept no
// approval on an ended request, so giving the same confirmed command also counts.
func (f RestoreFacts) approvers(fingerprint string) (users []forge.User) {
	if len(f.Earlier) == 0 {
		return nil
	}
	count := func(user forge.User) {
		counted := slices.ContainsFunc(users, func(u forge.User) bool { return u.ID == user.ID })
		if user.ID != f.Run.Actor.ID && !user.Bot && !counted {
			users = append(users, user)
		}
	}
	for _, earlier := range f.Earlier {
		if earlier.Confirm == fingerprint {
			count(earlier.Actor)
		}
	}
	first := f.Earlier[0]
	for _, approval := range f.Approvals {
		// A forge's clock may count whole seconds, so the approvals that the first refusal saw are left out by ID.
		later := !approval.At.Before(first.Written.Truncate(time.Second))
		if approval.Writer && later && !slices.Contains(first.Restore.Approvals, approval.ID) {
			count(approval.User)
		}
	}
	return users
}
