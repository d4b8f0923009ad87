package record

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/ticket"
)

// Case is one of our tickets, from the moment that it is wanted.
type Case struct {
	Ref Ref `json:"ref"`
	// ID is that of the command's comment: the /apply, /incident or /review.
	ID int64 `json:"id"`
	// Run is the run whose failure opened the ticket, or 0 for one opened by hand.
	Run   int64       `json:"run,omitempty"`
	Kind  ticket.Kind `json:"kind"`
	Title string      `json:"title"`
	// Receipt and Opened are zero until the ticket exists.
	Receipt ticket.Receipt `json:"receipt,omitzero"`
	Opened  time.Time      `json:"opened,omitzero"`
	// Closed is when we saw it resolved, closed or deleted.
	Closed time.Time `json:"closed,omitzero"`
	// Dropped is when we stopped asking about a ticket that was never seen closed.
	Dropped time.Time `json:"dropped,omitzero"`

	// Order is the command that opened the ticket by hand, or nil.
	Order *TicketOrder `json:"order,omitempty"`
	// Awaiting is true while a review waits for its plans.
	Awaiting bool `json:"awaiting,omitempty"`
	// Roots are those whose later runs go into an incident's log, from any request of the repository.
	Roots []string `json:"roots,omitempty"`
	// Told names all that the ticket has been told or is owed, so that nothing is entered twice.
	Told []string `json:"told,omitempty"`

	// Log, File and Unlinked are what the ticket is still owed: entries, oldest
	// first, the review, and the names of machines. Trouble is why.
	Log      []LogEntry   `json:"log,omitempty"`
	File     *ticket.File `json:"file,omitempty"`
	Unlinked []string     `json:"unlinked,omitempty"`
	Trouble  string       `json:"trouble,omitempty"`
	// FileWarning says where the file went, if it could not be attached.
	FileWarning string `json:"file_warning,omitempty"`
}

// TicketOrder is a /review or an /incident.
type TicketOrder struct {
	// ID and URL are those of the comment.
	ID       int64     `json:"id"`
	URL      string    `json:"url,omitempty"`
	Actor    string    `json:"actor"`
	Text     string    `json:"text,omitempty"`
	Received time.Time `json:"received"`
}

// LogEntry is an entry for a ticket's log, and the /incident that it comes from, or nil.
type LogEntry struct {
	Entry ticket.Entry `json:"entry"`
	Order *TicketOrder `json:"order,omitempty"`
}

// CaseKey is a case's key under ticketPrefix, and in its queue.
func CaseKey(ref Ref, id int64) string { return fmt.Sprintf("%s:%d", ref.Key(), id) }

// Key is CaseKey of the case.
func (c *Case) Key() string { return CaseKey(c.Ref, c.ID) }

// Case returns the case with a key. Its ID is 0 if there is none.
func (tx *Tx) Case(key string) *Case { return mutable[Case](tx, ticketPrefix+key) }

// Open reports whether the ticket exists, and was open when we last asked.
func (c *Case) Open() bool { return !c.Opened.IsZero() && c.Live() }

// Live reports whether the ticket is open or about to be. Its records must not expire until then.
func (c *Case) Live() bool { return c.ID != 0 && c.Closed.IsZero() && c.Dropped.IsZero() }

// Owed reports whether the ticket still lacks something.
func (c *Case) Owed() bool { return len(c.Log)+len(c.Unlinked) > 0 || c.File != nil }

// Tell reports whether name is news to the ticket, and notes that it no longer is.
func (c *Case) Tell(name string) bool {
	if slices.Contains(c.Told, name) {
		return false
	}
	c.Told = append(c.Told, name)
	return true
}

// Follows reports whether a run belongs in the ticket's log.
func (c *Case) Follows(run *Run) bool {
	shared := slices.ContainsFunc(run.Touched(), func(root string) bool { return slices.Contains(c.Roots, root) })
	return c.Kind == ticket.Incident && (run.Ref == c.Ref || shared)
}

func (tx *Tx) liveCases(ref Ref) *[]string {
	return mutable[[]string](tx, liveTicketPrefix+ref.RepoKey())
}

// AddCase stores a new case, and returns it.
func (tx *Tx) AddCase(fresh Case) *Case {
	c, live := tx.Case(fresh.Key()), tx.liveCases(fresh.Ref)
	*c, *live = fresh, append(*live, fresh.Key())
	return c
}

// RetireCase notes that a case is no longer live.
func (tx *Tx) RetireCase(c *Case) {
	live := tx.liveCases(c.Ref)
	*live = slices.DeleteFunc(*live, func(key string) bool { return key == c.Key() })
}

// LiveCases returns the live cases of a request's whole repository, oldest first.
func (tx *Tx) LiveCases(ref Ref) (cases []*Case) {
	for _, key := range *tx.liveCases(ref) {
		if c := tx.Case(key); c.Live() {
			cases = append(cases, c)
		}
	}
	return cases
}

// OpenTickets lists the open tickets of all repositories, without reading those that have ended.
func OpenTickets(ctx context.Context, s store.Store) ([]*Case, error) {
	var keys []string
	for live, err := range All[[]string](ctx, s, store.Span{Prefix: liveTicketPrefix}) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, *live.Record...)
	}
	return View(ctx, s, func(tx *Tx) (open []*Case) {
		for _, key := range keys {
			if c := tx.Case(key); c.Open() {
				open = append(open, c)
			}
		}
		return open
	})
}

// Incident is the ticket of a destructive failure.
type Incident struct {
	Runbook string `json:"runbook"`
	// Receipt is nil until the ticket exists. Trouble is why it doesn't yet.
	Receipt *ticket.Receipt `json:"receipt,omitempty"`
	Trouble string          `json:"trouble,omitempty"`
}

// Ticket is the opening of a ticket.
type Ticket struct {
	// Case is the ID of its Case.
	Case   int64         `json:"case"`
	Ticket ticket.Ticket `json:"ticket"`
}
