package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const (
	incidentClass = "Incident"
	requestClass  = "UserRequest"
	outputFields  = "id,ref,priority"
)

type itop struct{ rest }

// NewITop returns a desk that opens tickets in iTop.
func NewITop(site config.ITop, client *http.Client) Desk { return itop{newREST(site, client)} }

// filing is how a kind of ticket is filed, with the defaults filled in.
type filing struct {
	config.TicketClass
	// key is where the configuration sets it.
	key string
	// requestType tells it from other kinds in the class UserRequest, unless it is empty.
	requestType string
	// fallback is true when the site may lack Class.
	fallback bool
}

// filingOf has the impact and urgency from which iTop's stock matrix computes P2 and P4.
func filingOf(site config.ITop, kind Kind) filing {
	f := filing{TicketClass: site.Incident, key: "itop.incident", fallback: site.Incident.Class == ""}
	usual := config.TicketClass{Class: incidentClass, Impact: 2, Urgency: 2, Priority: 2}
	if kind == Review {
		f = filing{TicketClass: site.Request, key: "itop.request"}
		usual = config.TicketClass{Class: requestClass, Impact: 3, Urgency: 4, Priority: 4}
	}
	// A priority alone asks for that priority, which for the impact "service" is the urgency.
	if f.Impact == 0 && f.Urgency == 0 && f.Priority != usual.Priority && 1 <= f.Priority && f.Priority <= 4 {
		f.Impact, f.Urgency = 2, f.Priority
	}
	f.Class, f.Priority = cmp.Or(f.Class, usual.Class), cmp.Or(f.Priority, usual.Priority)
	f.Impact, f.Urgency = cmp.Or(f.Impact, usual.Impact), cmp.Or(f.Urgency, usual.Urgency)
	if kind == Review && f.Class == requestClass {
		f.requestType = "service_request"
	}
	return f
}

// find returns the tickets that have a tag, and changes f to suit the site's model.
func (r rest) find(ctx context.Context, f *filing, tag, fields string) ([]object, error) {
	found, err := r.get(ctx, f.Class, fmt.Sprintf("SELECT %s WHERE title LIKE '%%%s%%'", f.Class, tag), fields)
	if f.fallback && refusedFor(err, incidentClass) {
		// iTop's default setup has no Incident class, and files incidents as requests.
		f.Class, f.requestType, f.fallback = requestClass, "incident", false
		return r.find(ctx, f, tag, fields)
	}
	return found, err
}

func (d itop) Open(ctx context.Context, t Ticket) (Receipt, error) {
	if err := t.check(); err != nil {
		return Receipt{}, err
	}
	f := filingOf(d.site, t.Kind)
	found, err := d.find(ctx, &f, t.tag(), outputFields)
	if err != nil {
		return Receipt{}, fmt.Errorf("look for the ticket in iTop: %w", err)
	}
	if len(found) > 0 {
		return d.receipt(f, t, found[0]), nil
	}
	receipt, err := d.file(ctx, f, t)
	if err != nil {
		return Receipt{}, fmt.Errorf("create the ticket in iTop: %w", err)
	}
	return receipt, nil
}

func (d itop) file(ctx context.Context, f filing, t Ticket) (Receipt, error) {
	ours := map[string]any{
		"org_id": map[string]string{"name": d.site.Org}, "title": t.taggedTitle(), "description": fit(t, bodyLimit, renderHTML),
		"impact": strconv.Itoa(f.Impact), "urgency": strconv.Itoa(f.Urgency),
	}
	if f.requestType != "" {
		ours["request_type"] = f.requestType
	}
	all := maps.Clone(ours)
	for name, value := range f.Fields {
		all[name] = value
	}

	created, err := d.create(ctx, f.Class, all, outputFields)
	var warning string
	// A caller who has left, or a renamed team, must not cost the ticket.
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == codeInvalid && len(f.Fields) > 0 {
		if bare, bareErr := d.create(ctx, f.Class, ours, outputFields); bareErr == nil {
			created, err = bare, nil
			warning = "The ticket lacks " + f.key + ".fields, which iTop refused: " + refused.message
		} else if !refusedFor(bareErr, "") {
			err = bareErr
		}
	}
	if err != nil {
		return Receipt{}, err
	}
	if len(created) == 0 {
		return Receipt{}, errors.New("the answer names no ticket")
	}
	receipt := d.receipt(f, t, created[0])
	receipt.Warning = strings.TrimSpace(receipt.Warning + " " + warning)
	return receipt, nil
}

func (d itop) receipt(f filing, t Ticket, o object) Receipt {
	id := o.Key.String()
	receipt := Receipt{Name: cmp.Or(markdown.Line(o.Fields.Ref), o.Class+" "+id), URL: d.page(o.Class, id), Class: o.Class, ID: id, Marker: t.Marker}
	if got := string(o.Fields.Priority); got != strconv.Itoa(f.Priority) {
		receipt.Warning = fmt.Sprintf("iTop gave the ticket priority %s, not %d: set %s.impact and urgency to suit the site's matrix.",
			cmp.Or(got, "none"), f.Priority, f.key)
	}
	return receipt
}

func (d itop) page(class, id string) string {
	return d.site.URL + "/pages/UI.php?operation=details&class=" + url.QueryEscape(class) + "&id=" + url.QueryEscape(id)
}
