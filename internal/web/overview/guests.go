package overview

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/sets"
)

// Guest is a VM or container that is in a state, or is missing.
type Guest struct {
	plan.ManagedGuest
	// RepoRef has no number.
	RepoRef record.Ref
	Repo    Repo
	Root    string
	// Seen is when a plan last read it from its state. It is zero for one that the state no longer has.
	Seen time.Time
	// Outdated is true when an apply has changed it since then.
	Outdated bool
	// LastApply and LastBackup are nil if planwarden has never changed the guest, or never backed it up.
	LastApply, LastBackup *GuestEvent
	Archive               string
	// Drifted is true when the last drift check would change it, or it has vanished.
	Drifted bool
	// Missing says why the guest is missing, or is empty.
	Missing     record.MissingCause
	CMDBWarning string

	// key orders the guests, and is unique. It starts with guestsKey.
	key string
}

// GuestEvent is something that a run did to a guest.
type GuestEvent struct {
	At time.Time
	// Request is a name such as "infra/prod!12". It is empty if the viewer may not read that repository.
	Request string
	// RunKey is empty then too, and once the run's record has expired.
	RunKey string
}

// The values of GuestFilter.Status.
const (
	OnlyMissing = "missing"
	OnlyDrifted = "drifted"
)

// LongestSearch is the most characters that GuestFilter.Search may have.
const LongestSearch = 200

// GuestFilter picks guests. Its zero value picks all.
type GuestFilter struct {
	// Search has words. A guest must have each in its name, VMID, node, IP addresses, root, repository or address.
	Search string
	Status string
}

// Check says what is wrong with a filter that someone has typed.
func (f GuestFilter) Check() error {
	if utf8.RuneCountInString(f.Search) > LongestSearch {
		return fmt.Errorf("the search is longer than %d characters: give fewer words", LongestSearch)
	}
	if !slices.Contains([]string{"", OnlyMissing, OnlyDrifted}, f.Status) {
		return errors.New("status must be missing or drifted: leave it out for all guests")
	}
	return nil
}

func (f GuestFilter) picks(g Guest) bool {
	if f.Status == OnlyMissing && g.Missing == "" || f.Status == OnlyDrifted && !g.Drifted {
		return false
	}
	if f.Search == "" {
		return true
	}
	fields := append([]string{g.Name, g.VMID, g.Node, g.Root, g.Repo.Path, g.Address}, g.IPs...)
	text := strings.ToLower(strings.Join(fields, " "))
	for word := range strings.FieldsSeq(strings.ToLower(f.Search)) {
		if !strings.Contains(text, word) {
			return false
		}
	}
	return true
}

const guestCursor = "guest/"

// setKey sets the guest's sort key. state tells apart the different states that a root has had.
func (g *Guest) setKey(state string) {
	g.key = guestsKey(g.RepoRef) + strings.Join([]string{g.Root, g.Name, g.Address, g.VMID, state}, "\n")
}

func guestsKey(repo record.Ref) string { return repo.RepoKey() + "\n" }

// Guests lists guests by repository, root and name. It reads only the repositories that its page needs.
func (r *Reader) Guests(ctx context.Context, filter GuestFilter, q Query) (Page[Guest], error) {
	return read(ctx, r, func(l *lookup) Page[Guest] {
		after := strings.TrimPrefix(l.after(guestCursor, q.Cursor), guestCursor)
		losses := l.lossesByLock()
		var found []Guest
		for _, repo := range l.servedRepositories(q) {
			if len(found) > q.Limit {
				break
			}
			if key := guestsKey(repo); key > after || strings.HasPrefix(after, key) {
				wanted := func(g Guest) bool { return filter.picks(g) && g.key > after }
				found = append(found, sets.Filter(l.guestsOf(repo, losses), wanted)...)
			}
		}
		page := paginate(l, found, guestCursor, q, func(g Guest) string { return g.key })
		for _, g := range page.Items {
			l.unlinkExpired(g.LastApply)
			l.unlinkExpired(g.LastBackup)
		}
		return page
	})
}

// AllGuests is Guests without pages, for an export. It reads no run, so a RunKey may be that of an expired one.
func (r *Reader) AllGuests(ctx context.Context, filter GuestFilter, repo string) ([]Guest, error) {
	return read(ctx, r, func(l *lookup) (found []Guest) {
		losses := l.lossesByLock()
		for _, ref := range l.servedRepositories(Query{Repo: repo}) {
			found = append(found, sets.Filter(l.guestsOf(ref, losses), filter.picks)...)
		}
		return found
	})
}

// servedRepositories returns the sorted repositories that are configured, match the query, and the viewer may read.
func (l *lookup) servedRepositories(q Query) (repos []record.Ref) {
	for _, one := range all[record.Repository](l, record.RepositoryPrefix) {
		ref := record.ParseRepoKey(strings.TrimPrefix(one.Key, record.RepositoryPrefix))
		_, hasForge := l.Config.Forges[ref.Forge]
		if _, served := l.Config.Repo(ref.Forge, one.Record.Path); served && hasForge && l.queryMatches(q, ref) {
			repos = append(repos, ref)
		}
	}
	slices.SortFunc(repos, func(a, b record.Ref) int { return strings.Compare(guestsKey(a), guestsKey(b)) })
	loadAccess(l, repos, itself)
	return sets.Filter(repos, l.canRead)
}

func (l *lookup) unlinkExpired(event *GuestEvent) {
	if event != nil && event.RunKey != "" && l.tx.Run(event.RunKey).Phase == "" {
		event.RunKey = ""
	}
}
