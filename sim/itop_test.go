package sim

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/sets"
	"github.com/planwarden/planwarden/internal/ticket"
)

// filedChange is a change ticket, and what really happened to it.
type filedChange struct {
	ticket.Change
	// name is the ticket's number. Its marker differs between two plays of one seed.
	name string
	// describes has the digest of each root's plan in its text.
	describes map[string]string
	state     ticket.ChangeState
	// approvals are all approvals that the ticket has had. Only the last can still be valid.
	approvals []*changeApproval
	log       []string
	// voided is when the ticket's log got the entry that an approval no longer counts.
	voided    time.Time
	incidents []string
	// implemented is true once planwarden has advanced the ticket.
	implemented bool
}

type changeApproval struct{ start, end, withdrawn time.Time }

// become moves the ticket to a stage other than approved.
func (c *filedChange) become(stage ticket.Stage) {
	c.state = ticket.ChangeState{Stage: stage}
	for _, a := range c.approvals {
		if a.withdrawn.IsZero() {
			a.withdrawn = time.Now()
		}
	}
}

// allowed reports whether the ticket allowed a plan at any moment since a time.
func (c *filedChange) allowed(p *savedPlan, since time.Time) bool {
	stood := func(a *changeApproval) bool {
		return (a.withdrawn.IsZero() || a.withdrawn.After(since)) && !a.start.After(time.Now()) && a.end.After(since)
	}
	void := !c.voided.IsZero() && c.voided.Before(since)
	return !c.Emergency && !void && c.describes[p.Root] == p.Digest && slices.ContainsFunc(c.approvals, stood)
}

// changesOf lists a request's change tickets, oldest first.
func (w *world) changesOf(r *request) []*filedChange {
	return sets.Filter(w.services.changes, func(c *filedChange) bool { return c.Link == r.URL })
}

// approveChange approves a change for a time that starts after a delay.
func (w *world) approveChange(c *filedChange, delay, length time.Duration) {
	if c.state.Stage == ticket.Closed || c.state.Stage == ticket.Gone {
		return
	}
	w.note("a person approves the change %s, from in %s and for %s", c.name, delay, length)
	c.become(ticket.Pending)
	start := time.Now().Add(delay)
	c.state = ticket.ChangeState{Stage: ticket.Approved, Start: start, End: start.Add(length), Approver: "Manager"}
	c.approvals = append(c.approvals, &changeApproval{start: start, end: start.Add(length)})
}

// meddleWithChange does something in iTop to any of a request's changes, even to an outdated one.
func (w *world) meddleWithChange(r *request) {
	filed := w.changesOf(r)
	if len(filed) == 0 {
		w.say(r, operator, "/change")
		return
	}
	c := pick(w, filed)
	if w.chance(0.6) {
		delays, lengths := []time.Duration{0, 5 * time.Second}, []time.Duration{2 * time.Second, time.Hour}
		w.approveChange(c, pick(w, delays), pick(w, lengths))
	} else if c.state.Stage != ticket.Closed && c.state.Stage != ticket.Gone {
		c.become(pick(w, []ticket.Stage{ticket.Pending, ticket.Rejected, ticket.Closed, ticket.Gone}))
		w.note("a person makes the change %s %s", c.name, c.state.Stage)
	}
}

// ticketSystems gives a process its clients of the ticket systems.
type ticketSystems struct{ *process }

func (s ticketSystems) System(ticket.Target) ticket.System { return ticketClient(s) }

func (s ticketSystems) Changes(site *config.ITop) ticket.Changes {
	if site == nil {
		return nil
	}
	return itopClient(s)
}

func (s ticketSystems) CMDB(site *config.ITop) ticket.CMDB {
	if site == nil {
		return nil
	}
	return itopClient(s)
}

// itopClient is a process's client of iTop's change management and CMDB.
type itopClient struct{ *process }

func (s *services) change(marker string) *filedChange {
	if i := slices.IndexFunc(s.changes, func(c *filedChange) bool { return c.Marker == marker }); i >= 0 {
		return s.changes[i]
	}
	return nil
}

func (c itopClient) OpenChange(ctx context.Context, change ticket.Change) (ticket.Receipt, error) {
	return ask(ctx, c.process, "opening a change", func() (ticket.Receipt, error) {
		if c.services.change(change.Marker) == nil {
			filed := &filedChange{Change: change, describes: map[string]string{}}
			filed.name = fmt.Sprint("C-", len(c.services.changes)+1)
			filed.become(ticket.Pending)
			for _, token := range planToken.FindAllStringSubmatch(fmt.Sprint(change.Sections), -1) {
				filed.describes[token[1]] = token[2]
			}
			c.note("    the change %s is opened for %v", filed.name, filed.describes)
			c.services.changes = append(c.services.changes, filed)
		}
		name := c.services.change(change.Marker).name
		return ticket.Receipt{Name: name, ID: change.Marker, Marker: change.Marker, Class: "Change"}, nil
	})
}

func (c itopClient) ReadChange(ctx context.Context, r ticket.Receipt) (ticket.ChangeState, error) {
	return ask(ctx, c.process, "reading a change", func() (ticket.ChangeState, error) {
		if c.services.itopDown {
			return ticket.ChangeState{}, errFault
		}
		return c.services.change(r.Marker).state, nil
	})
}

func (c itopClient) AdvanceChange(ctx context.Context, r ticket.Receipt, to ticket.Progress) (string, error) {
	return ask(ctx, c.process, "moving a change on", func() (string, error) {
		filed := c.services.change(r.Marker)
		if filed.state.Stage != ticket.Approved {
			return "It is not approved.", nil
		}
		filed.implemented = true
		if to == ticket.Finished {
			c.happened["a change is closed after its apply"] = true
			filed.become(ticket.Closed)
		}
		return "", nil
	})
}

func (c itopClient) TieIncident(ctx context.Context, incident, change ticket.Receipt) (string, error) {
	return "", c.call(ctx, "tying an incident", func() error {
		filed := c.services.change(change.Marker)
		filed.incidents = sets.Add(filed.incidents, incident.Marker)
		return nil
	})
}

// logChange is ticketClient.Log for a change.
func (c *filedChange) logChange(entry ticket.Entry) {
	text := fmt.Sprint(entry.Sections)
	c.log = sets.Add(c.log, text)
	if strings.Contains(text, "no longer counts") && c.voided.IsZero() {
		c.voided = time.Now()
	}
}

func (c itopClient) SyncMachine(ctx context.Context, m ticket.Machine) (id, warning string, err error) {
	return m.Name, "", c.call(ctx, "the CMDB", func() error {
		if _, known := c.services.machines[m.Name]; known || !m.Gone {
			c.services.machines[m.Name] = m
		}
		return nil
	})
}

func (c itopClient) Dependents(ctx context.Context, name string) ([]ticket.Item, error) {
	return ask(ctx, c.process, "asking what depends on a guest", func() ([]ticket.Item, error) {
		return []ticket.Item{{Class: "WebApplication", Name: "shop-on-" + name}}, nil
	})
}
