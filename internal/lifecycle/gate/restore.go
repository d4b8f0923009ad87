package gate

import (
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// RestoreFingerprint confirms the guests that a restore overwrites or stops. It is "" when there are none.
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

// ApprovalsToOverwrite returns how many approvals a restore needs to displace whole guests.
func ApprovalsToOverwrite(repo config.Repo, restore *record.Restore) (required int) {
	for _, guest := range restore.Guests {
		if displacesWholeGuest(guest) {
			required = max(required, repo.ForRoot(guest.Lost.Ownership.Or(guest.Lost.Root)).Approvals)
		}
	}
	return required
}

// RestoreFacts are all that the decision on a /restore rests on.
type RestoreFacts struct {
	Run *record.Run
	// Required is what ApprovalsToOverwrite returns, and Approvals are the request's.
	Required  int
	Approvals []record.Approval
	// Earlier are the request's restores that were refused with the same fingerprint, oldest first.
	Earlier []*record.Run
}

// Restore decides whether a restore may overwrite or stop the guests that are in its way, and returns on whose
// approval. One into free VMIDs needs nothing, since on-call staff work alone. No window or freeze stops it.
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

// displacesWholeGuest reports whether a guest makes way that is more than the failed run's half-made replacement.
func displacesWholeGuest(g *record.GuestRestore) bool {
	displaced := g.Displaces()
	failedRun := g.Lost.Cause == record.NotReplaced || g.Lost.Cause == record.MayBeGone
	return displaced != nil && (!displaced.Tainted || !failedRun)
}

// approvers are the others who have approved since the overwrite was first shown. A request that has
// ended takes no approval on most forges, so giving the same confirmed command counts too.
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
