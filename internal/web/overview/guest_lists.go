package overview

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/hashing"
)

// lossesByLock returns the missing resources, by the name of the lock that records them.
func (l *lookup) lossesByLock() map[string][]record.Missing {
	losses := map[string][]record.Missing{}
	for _, one := range all[record.Lock](l, record.LockPrefix) {
		if len(one.Record.Missing) > 0 {
			losses[strings.TrimPrefix(one.Key, record.LockPrefix)] = one.Record.Missing
		}
	}
	return losses
}

// guestsOf returns a repository's guests in order: those of its lists, and those that are missing from its states.
func (l *lookup) guestsOf(repo record.Ref, losses map[string][]record.Missing) (guests []Guest) {
	// rootOf maps the name of each of this repository's locks to its root.
	rootOf := map[string]string{}
	for lock := range losses {
		if root, ours := strings.CutPrefix(lock, record.RootLock(repo, "")); ours {
			rootOf[lock] = root
		}
	}
	departed := map[string][]record.ListedGuest{}
	for _, one := range all[record.GuestList](l, record.GuestListsOf(repo)) {
		guests = append(guests, l.listed(repo, one.Record)...)
		rootOf[one.Record.Lock] = one.Record.Root
		departed[one.Record.Root] = one.Record.Departed
	}
	// The locks of states come first, since a root may have been renamed since its loss.
	var placed []record.Missing
	for _, lock := range slices.Backward(slices.Sorted(maps.Keys(rootOf))) {
		for _, lost := range losses[lock] {
			if slices.ContainsFunc(placed, lost.Same) {
				continue
			}
			placed = append(placed, lost)
			root := rootOf[lock]
			// Another repository may have lost the guest from a shared state. Only that repository's readers then get a
			// new row.
			if !markMissing(guests, root, lost) && lost.Guest != nil && l.canRead(lost.Ref) {
				guests = append(guests, l.unlisted(repo, root, lost, departed[root]))
			}
		}
	}
	slices.SortFunc(guests, func(a, b Guest) int { return strings.Compare(a.key, b.key) })
	return guests
}

func (l *lookup) listed(repo record.Ref, list *record.GuestList) []Guest {
	drifted := l.driftedAddresses(repo, list.Root)
	pending := pendingByListedAddress(list)
	blank := Guest{RepoRef: repo, Repo: l.repo(repo), Root: list.Root, Seen: list.Taken}
	state := hashing.Sum(list.Lock)[:8]
	guests := make([]Guest, len(list.Guests))
	for i, listed := range list.Guests {
		g := blank
		since := pending[listed.Address]
		events := listed.After(since)
		g.ManagedGuest = listed.ManagedGuest
		g.LastApply = l.guestEvent(events.LastApply)
		g.LastBackup = l.guestEvent(events.LastBackup)
		g.Archive = events.Archive
		g.Outdated = !since.LastApply.At.IsZero()
		g.Drifted = listed.Vanished || drifted[listed.Address]
		g.CMDBWarning = listed.CMDB.Warning
		g.setKey(state)
		guests[i] = g
	}
	return guests
}

// pendingByListedAddress returns a list's pending events under the addresses that its guests still have.
func pendingByListedAddress(list *record.GuestList) map[string]record.GuestEvents {
	pending := map[string]record.GuestEvents{}
	for address, events := range list.Pending {
		if _, taken := pending[address]; events.MovedFrom != "" || !taken {
			pending[cmp.Or(events.MovedFrom, address)] = events
		}
	}
	return pending
}

// driftedAddresses returns the addresses, as the state has them, that the last drift check of a root would change.
func (l *lookup) driftedAddresses(repo record.Ref, root string) map[string]bool {
	drifted := map[string]bool{}
	for _, finding := range l.tx.DriftReport(repo).Findings {
		if finding.Path != root || finding.Review == nil {
			continue
		}
		for _, change := range finding.Review.Changes {
			if change.Deposed == "" {
				drifted[cmp.Or(change.MovedFrom, change.Address)] = true
			}
		}
	}
	return drifted
}

func (l *lookup) guestEvent(event record.RunEvent) *GuestEvent {
	switch {
	case event.At.IsZero():
		return nil
	case !l.canRead(event.Ref):
		return &GuestEvent{At: event.At}
	}
	return &GuestEvent{At: event.At, Request: l.name(event.Ref), RunKey: record.RunKey(event.Ref, event.Run)}
}

// markMissing marks the lost guest among a root's guests, and reports whether it found that guest.
func markMissing(guests []Guest, root string, lost record.Missing) bool {
	for i := range guests {
		if g := &guests[i]; g.Root == root && isLost(&g.ManagedGuest, lost) {
			g.Missing = lost.Cause
			return true
		}
	}
	return false
}

// unlisted returns a missing guest that its state no longer has. Its size and IP addresses are those that it last had.
func (l *lookup) unlisted(repo record.Ref, root string, lost record.Missing, departed []record.ListedGuest) Guest {
	g := Guest{RepoRef: repo, Repo: l.repo(repo), Root: root, Missing: lost.Cause, Archive: lost.Archive}
	for _, was := range departed {
		if isLost(&was.ManagedGuest, lost) {
			g.ManagedGuest = was.ManagedGuest
		}
	}
	g.Address = lost.Address
	g.Guest = *lost.Guest
	g.Vanished = false
	run := l.tx.Run(lost.RunKey())
	event := record.RunEvent{Ref: lost.Ref, Run: lost.Run, At: cmp.Or(run.Ended, lost.Since)}
	g.LastApply = l.guestEvent(event)
	if backup := run.BackupOf(lost.Root, lost.Address); backup != nil {
		event.At = cmp.Or(backup.Ended, event.At)
	}
	if lost.Archive != "" {
		g.LastBackup = l.guestEvent(event)
	}
	g.setKey("")
	return g
}

// isLost reports whether g is the guest that was lost, or has taken its VMID. A replacement under another VMID is not.
func isLost(g *plan.ManagedGuest, lost record.Missing) bool {
	if lost.Guest == nil || lost.Guest.VMID == "" || g.VMID == "" {
		return g.Address == lost.Address
	}
	return g.VMID == lost.Guest.VMID && (g.Address == lost.Address || g.Name == lost.Guest.Name)
}
