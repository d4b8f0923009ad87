// Package ticket opens tickets and adds to them: in iTop, or as issues on the forge.
package ticket

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// System is where tickets go. Every call is idempotent, but calls for one ticket must not overlap. Errors say whether
// to retry, as package retry describes.
type System interface {
	// Open returns the ticket with this marker, and creates it if there is none.
	Open(ctx context.Context, ticket Ticket) (Receipt, error)
	// Closed reports whether a ticket was resolved, closed or deleted.
	Closed(ctx context.Context, ticket Receipt) (bool, error)
	// Log appends an entry to a ticket's log.
	Log(ctx context.Context, ticket Receipt, entry Entry) error
	// Attach attaches a file to a ticket, which has at most one. A warning says where the file went instead.
	Attach(ctx context.Context, ticket Receipt, file File) (warning string, err error)
	// FileLimit is the most bytes of a File that are sure to arrive.
	FileLimit() int
	// Link links a ticket to the machine of a name in the CMDB, or says why it can't.
	Link(ctx context.Context, ticket Receipt, machine string) (whyNot string, err error)
}

// ErrOtherSystem is returned for a receipt from a ticket system that is no longer the configured one.
var ErrOtherSystem = errors.New("the ticket is not in the iTop that is configured now")

// Kind is the purpose of a ticket.
type Kind string

// The kinds. An incident is P2 and a review P4, unless the configuration says otherwise.
const (
	Incident Kind = "incident"
	Review   Kind = "review"
)

// Ticket is a report for the person on call. All its text is plain and untrusted.
type Ticket struct {
	// Marker is 12 lower-case hex digits, by which the ticket is found again.
	Marker string `json:"marker"`
	// Kind, when empty, is Incident.
	Kind     Kind      `json:"kind,omitempty"`
	Title    string    `json:"title"`
	Sections []Section `json:"sections,omitempty"`
	// Link leads back to the merge request.
	Link string `json:"link,omitempty"`
}

// Entry is an entry of a ticket's log. Its fields are those of a Ticket.
type Entry struct {
	Marker   string    `json:"marker"`
	Sections []Section `json:"sections"`
	Link     string    `json:"link,omitempty"`
}

func (e Entry) ticket() Ticket { return Ticket{Marker: e.Marker, Sections: e.Sections, Link: e.Link} }

// File is a Markdown document that planwarden wrote, so it is safe to post on a forge without escaping.
type File struct {
	Name     string `json:"name"`
	Markdown string `json:"markdown"`
}

// Section is a part of a ticket. Its fields are shown in order, unless empty.
type Section struct {
	Heading string `json:"heading,omitempty"`
	// Text has each command or value to copy in a code span, as markdown.Code writes it. It has no other markup.
	Text  string   `json:"text,omitempty"`
	Items []string `json:"items,omitempty"`
	// Pre is a program's output. It is the first thing cut from a ticket that is too long.
	Pre string `json:"pre,omitempty"`
}

// Receipt names a ticket that exists.
type Receipt struct {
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

// titleLimit, in bytes, suits iTop and every forge.
const titleLimit = 255

var (
	markerForm = regexp.MustCompile(`^[0-9a-f]{12}$`)
	anyTag     = regexp.MustCompile(`(?i)\[pw:[0-9a-f]{0,12}\]?`)
)

// check keeps a marker from being read as a query, or from matching other tickets.
func (t Ticket) check() error {
	if !markerForm.MatchString(t.Marker) {
		return retry.Final(fmt.Errorf("the ticket's marker %q is not 12 hex digits", t.Marker))
	}
	return nil
}

func (t Ticket) tag() string { return "[pw:" + t.Marker + "]" }

// taggedTitle returns the title with the ticket's tag at the end. It removes any other tag, which would make the ticket
// look like a different ticket.
func (t Ticket) taggedTitle() string {
	title := strings.TrimSpace(anyTag.ReplaceAllString(markdown.Line(t.Title), "…"))
	return strings.TrimSpace(markdown.Cut(title, titleLimit-len(t.tag())-1) + " " + t.tag())
}
