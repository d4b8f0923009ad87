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
func NewITop(site config.ITop, client *http.Client) System { return itop{newREST(site, client)} }

// ticketSettings says how one kind of ticket is created, with the defaults filled in.
type ticketSettings struct {
	config.TicketClass
	// key is where the configuration sets it.
	key string
	// requestType tells it from other kinds in the class UserRequest, unless it is empty.
	requestType string
	// fallback is true when the site may lack Class.
	fallback bool
}

// settingsFor defaults to the impact and urgency from which iTop's standard matrix computes P2 and P4.
func settingsFor(site config.ITop, kind Kind) ticketSettings {
	settings := ticketSettings{TicketClass: site.Incident, key: "itop.incident", fallback: site.Incident.Class == ""}
	defaults := config.TicketClass{Class: incidentClass, Impact: 2, Urgency: 2, Priority: 2}
	if kind == Review {
		settings = ticketSettings{TicketClass: site.Request, key: "itop.request"}
		defaults = config.TicketClass{Class: requestClass, Impact: 3, Urgency: 4, Priority: 4}
	}
	// A priority alone asks for that priority, which for the impact "service" is the urgency.
	onlyPriority := settings.Impact == 0 && settings.Urgency == 0
	if onlyPriority && settings.Priority != defaults.Priority && 1 <= settings.Priority && settings.Priority <= 4 {
		settings.Impact, settings.Urgency = 2, settings.Priority
	}
	settings.Class = cmp.Or(settings.Class, defaults.Class)
	settings.Priority = cmp.Or(settings.Priority, defaults.Priority)
	settings.Impact = cmp.Or(settings.Impact, defaults.Impact)
	settings.Urgency = cmp.Or(settings.Urgency, defaults.Urgency)
	if kind == Review && settings.Class == requestClass {
		settings.requestType = "service_request"
	}
	return settings
}

// find returns the tickets that have a tag, and changes settings to suit the site's model.
func (r rest) find(ctx context.Context, settings *ticketSettings, tag, fields string) ([]object, error) {
	query := fmt.Sprintf("SELECT %s WHERE title LIKE '%%%s%%'", settings.Class, tag)
	found, err := r.get(ctx, settings.Class, query, fields)
	if settings.fallback && refusedFor(err, incidentClass) {
		// iTop's default setup has no Incident class, and files incidents as requests.
		settings.Class = requestClass
		settings.requestType = "incident"
		settings.fallback = false
		return r.find(ctx, settings, tag, fields)
	}
	return found, err
}

func (d itop) Open(ctx context.Context, t Ticket) (Receipt, error) {
	if err := t.check(); err != nil {
		return Receipt{}, err
	}
	settings := settingsFor(d.site, t.Kind)
	found, err := d.find(ctx, &settings, t.tag(), outputFields)
	if err != nil {
		return Receipt{}, fmt.Errorf("look for the ticket in iTop: %w", err)
	}
	if len(found) > 0 {
		return d.receipt(settings, t, found[0]), nil
	}
	receipt, err := d.createTicket(ctx, settings, t)
	if err != nil {
		return Receipt{}, fmt.Errorf("create the ticket in iTop: %w", err)
	}
	return receipt, nil
}

func (d itop) createTicket(ctx context.Context, settings ticketSettings, t Ticket) (Receipt, error) {
	required := map[string]any{
		"org_id":      map[string]string{"name": d.site.Org},
		"title":       t.taggedTitle(),
		"description": fit(t, bodyLimit, renderHTML),
		"impact":      strconv.Itoa(settings.Impact),
		"urgency":     strconv.Itoa(settings.Urgency),
	}
	if settings.requestType != "" {
		required["request_type"] = settings.requestType
	}
	optional := map[string]any{}
	for name, value := range settings.Fields {
		optional[name] = value
	}
	created, refused, err := d.createLeniently(ctx, settings.Class, required, optional, outputFields)
	if err != nil {
		return Receipt{}, err
	}
	receipt := d.receipt(settings, t, created)
	if refused != "" {
		warning := "The ticket lacks " + settings.key + ".fields, which iTop refused: " + refused
		receipt.Warning = strings.TrimSpace(receipt.Warning + " " + warning)
	}
	return receipt, nil
}

// createLeniently creates a ticket even if an optional field is stale, such as a caller who has left.
// The ticket then has none of the optional fields, and refused is iTop's message about them.
func (r rest) createLeniently(
	ctx context.Context, class string, required, optional map[string]any, output string,
) (ticket object, refused string, err error) {
	all := maps.Clone(required)
	maps.Copy(all, optional)
	created, err := r.create(ctx, class, all, output)
	if first, ok := errors.AsType[*refusal](err); ok && first.code == codeInvalid && len(optional) > 0 {
		if bare, bareErr := r.create(ctx, class, required, output); bareErr == nil {
			created, refused, err = bare, first.message, nil
		} else if !refusedFor(bareErr, "") {
			err = bareErr
		}
	}
	if err != nil {
		return object{}, "", err
	}
	if len(created) == 0 {
		return object{}, "", errors.New("the answer names no ticket")
	}
	return created[0], refused, nil
}

// receiptOf names a ticket that was read with its ref.
func (d itop) receiptOf(t Ticket, o object) Receipt {
	id := o.Key.String()
	return Receipt{
		Name:   cmp.Or(markdown.Line(o.Fields.Ref), o.Class+" "+id),
		URL:    d.page(o.Class, id),
		Class:  o.Class,
		ID:     id,
		Marker: t.Marker,
	}
}

// receipt also warns of a priority other than the intended one.
func (d itop) receipt(settings ticketSettings, t Ticket, o object) Receipt {
	receipt := d.receiptOf(t, o)
	if got := string(o.Fields.Priority); got != strconv.Itoa(settings.Priority) {
		receipt.Warning = fmt.Sprintf("iTop gave the ticket priority %s, not %d: "+
			"set %s.impact and urgency to suit the site's matrix.",
			cmp.Or(got, "none"), settings.Priority, settings.key)
	}
	return receipt
}

func (d itop) page(class, id string) string {
	return d.site.URL + "/pages/UI.php?operation=details&class=" + url.QueryEscape(class) + "&id=" + url.QueryEscape(id)
}

// FileLimit keeps a file, once encoded, within the 1 MB that web servers commonly take.
func (itop) FileLimit() int { return 400_000 }
