package record

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/store"
)

// TicketKind is what a ticket asks for.
type TicketKind string

// The kinds of ticket.
const (
	IncidentTicket TicketKind = "incident"
	ReviewTicket   TicketKind = "review"
)

// Ticket is an incident or review ticket. The record exists before the ticket is opened.
type Ticket struct {
	Ref Ref `json:"ref"`
	// ID is the ID of the command's comment: the /apply, /incident or /review.
	ID   int64      `json:"id"`
	Kind TicketKind `json:"kind"`
	// Run is the run whose failure opened the ticket, or 0 for one opened by hand.
	Run int64 `json:"run,omitempty"`
	// Command is the command that opened the ticket by hand, or nil.
	Command *TicketCommand `json:"order,omitempty"`
	// Losses are the request's runs that had destroyed something by the time of an /incident.
	Losses []int64 `json:"losses,omitempty"`
	// AwaitsPlans is true while a review waits for its plans.
	AwaitsPlans bool `json:"awaiting,omitempty"`
	// Roots are the roots whose later runs go into an incident's log, from any request of the repository.
	Roots []string `json:"roots,omitempty"`

	// Title, Receipt and Opened are zero until the ticket exists.
	Title   string        `json:"title"`
	Receipt TicketReceipt `json:"receipt,omitzero"`
	Opened  time.Time     `json:"opened,omitzero"`
	// Closed is when we saw it resolved, closed or deleted.
	Closed time.Time `json:"closed,omitzero"`
	// Dropped is when we stopped asking about a ticket that was never seen closed.
	Dropped time.Time `json:"dropped,omitzero"`

	// Told names every update that was sent to the ticket or is pending, so that nothing is added twice.
	Told UpdateNames `json:"told,omitempty"`
	// Log, Unattached and Unlinked are the pending updates to the ticket: log entries (oldest first), the review
	// as a file, and the names of machines to link. Trouble is the error that delays them.
	Log        []LogEntry `json:"log,omitempty"`
	Unattached bool       `json:"unattached,omitempty"`
	Unlinked   []string   `json:"unlinked,omitempty"`
	Trouble    string     `json:"trouble,omitempty"`
	// FileWarning says where the file went, if it could not be attached.
	FileWarning string `json:"file_warning,omitempty"`
	// FileText is the file that format 1 had not attached yet.
	FileText json.RawMessage `json:"file,omitempty"`
}

// UpdateNames names the updates that a ticket has got, or will get.
type UpdateNames []string

// Add adds a name, and reports whether it is new.
func (n *UpdateNames) Add(name string) bool {
	if slices.Contains(*n, name) {
		return false
	}
	*n = append(*n, name)
	return true
}

// TicketReceipt names a ticket that exists. It converts to and from ticket.Receipt.
type TicketReceipt struct {
	// Name is what people call it: "I-000011" or "#12".
	Name string `json:"name"`
	URL  string `json:"url"`
	// Class is the iTop class, or empty for an issue.
	Class  string `json:"class,omitempty"`
	ID     string `json:"id"`
	Marker string `json:"marker,omitempty"`
	// Warning says how the ticket differs from what was asked for.
	Warning string `json:"warning,omitempty"`
}

// TicketCommand is a command that opens a ticket, or adds to its log.
type TicketCommand struct {
	// ID and URL identify the command's comment.
	ID       int64     `json:"id"`
	URL      string    `json:"url,omitempty"`
	Actor    string    `json:"actor"`
	Text     string    `json:"text,omitempty"`
	Received time.Time `json:"received"`
}

// LogEntry is an entry for a ticket's log: a run's outcome, another /incident, or a /dismiss.
type LogEntry struct {
	// Marker is how the entry is found again in the log.
	Marker string `json:"marker"`
	// Run is the key of a run, and Phase is the phase that the run had reached.
	Run   string `json:"run,omitempty"`
	Phase Phase  `json:"phase,omitempty"`
	// Command is the /incident. Losses are the request's runs whose losses the ticket does not list yet.
	Command   *TicketCommand `json:"order,omitempty"`
	Losses    []int64        `json:"losses,omitempty"`
	Dismissal *Dismissal     `json:"dismissal,omitempty"`
	// Text is an entry from format 1.
	Text json.RawMessage `json:"entry,omitempty"`
}

// TicketKey is a ticket's key in the store and in its queue.
func TicketKey(ref Ref, id int64) string { return fmt.Sprintf("%s:%d", ref.Key(), id) }

// Key returns the ticket's TicketKey.
func (t *Ticket) Key() string { return TicketKey(t.Ref, t.ID) }

// Ticket returns the ticket with a key. Its ID is 0 if there is none.
func (tx *Tx) Ticket(key string) *Ticket { return mutable[Ticket](tx, TicketPrefix+key) }

// Open reports whether the ticket exists, and was open when we last asked.
func (t *Ticket) Open() bool { return !t.Opened.IsZero() && t.Live() }

// Live reports whether the ticket is open or about to be opened. The records of a live ticket must not expire.
func (t *Ticket) Live() bool { return t.ID != 0 && t.Closed.IsZero() && t.Dropped.IsZero() }

// Owed reports whether the ticket has pending updates.
func (t *Ticket) Owed() bool { return len(t.Log)+len(t.Unlinked) > 0 || t.Unattached }

// Follows reports whether a run belongs in the ticket's log.
func (t *Ticket) Follows(run *Run) bool {
	shared := slices.ContainsFunc(run.Touched(), func(root string) bool { return slices.Contains(t.Roots, root) })
	return t.Kind == IncidentTicket && (run.Ref == t.Ref || shared)
}

func (tx *Tx) liveTicketKeys(ref Ref) *[]string {
	return mutable[[]string](tx, liveTicketPrefix+ref.RepoKey())
}

// AddTicket stores a new ticket, and returns it.
func (tx *Tx) AddTicket(fresh Ticket) *Ticket {
	stored := tx.Ticket(fresh.Key())
	*stored = fresh
	live := tx.liveTicketKeys(fresh.Ref)
	*live = append(*live, fresh.Key())
	return stored
}

// RetireTicket records that a ticket is no longer live.
func (tx *Tx) RetireTicket(t *Ticket) {
	live := tx.liveTicketKeys(t.Ref)
	*live = slices.DeleteFunc(*live, func(key string) bool { return key == t.Key() })
}

// LiveTickets returns the live tickets of a request's whole repository, oldest first.
func (tx *Tx) LiveTickets(ref Ref) (tickets []*Ticket) {
	for _, key := range *tx.liveTicketKeys(ref) {
		if t := tx.Ticket(key); t.Live() {
			tickets = append(tickets, t)
		}
	}
	return tickets
}

// OpenTickets lists the open tickets of all repositories, without reading those that have ended.
func OpenTickets(ctx context.Context, s store.Store) ([]*Ticket, error) {
	var keys []string
	for live, err := range All[[]string](ctx, s, store.Span{Prefix: liveTicketPrefix}) {
		if err != nil {
			return nil, err
		}
		keys = append(keys, *live.Record...)
	}
	return View(ctx, s, func(tx *Tx) (open []*Ticket) {
		for _, key := range keys {
			if t := tx.Ticket(key); t.Open() {
				open = append(open, t)
			}
		}
		return open
	})
}

// Incident is what a run knows of the ticket for its destructive failure.
type Incident struct {
	Runbook string `json:"runbook"`
	// Receipt is nil until the ticket exists. Trouble is why it does not exist yet.
	Receipt *TicketReceipt `json:"receipt,omitempty"`
	Trouble string         `json:"trouble,omitempty"`
}
