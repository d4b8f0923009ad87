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

// NewITop returns a System that opens tickets in iTop.
func NewITop(site config.ITop, client *http.Client) System { return itop{newREST(site, client)} }

// ticketSettings says how one kind of ticket is created, with the defaults filled in.
type ticketSettings struct {
	config.TicketClass
	// key is where the configuration sets it.
	key string
	// requestType, unless empty, is the request_type of a ticket in the class UserRequest.
	requestType string
	// fallback is true when the site may lack Class.
	fallback bool
}

// settingsFor returns the settings for a kind of ticket. The default impact and urgency give P2 for an incident and P4
// for a review in iTop's standard priority matrix.
func settingsFor(site config.ITop, kind Kind) ticketSettings {
	settings := ticketSettings{TicketClass: site.Incident, key: "itop.incident", fallback: site.Incident.Class == ""}
	defaults := config.TicketClass{Class: incidentClass, Impact: 2, Urgency: 2, Priority: 2}
	if kind == Review {
		settings = ticketSettings{TicketClass: site.Request, key: "itop.request"}
		defaults = config.TicketClass{Class: requestClass, Impact: 3, Urgency: 4, Priority: 4}
	}
	// If only a priority is set, choose the impact 2 ("a service"). The priority is then equal to the urgency.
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

func (s itop) Open(ctx context.Context, t Ticket) (Receipt, error) {
	if err := t.check(); err != nil {
		return Receipt{}, err
	}
	settings := settingsFor(s.site, t.Kind)
	found, err := s.find(ctx, &settings, t.tag(), outputFields)
	if err != nil {
		return Receipt{}, fmt.Errorf("look for the ticket in iTop: %w", err)
	}
	if len(found) > 0 {
		return s.receipt(settings, t, found[0]), nil
	}
	receipt, err := s.createTicket(ctx, settings, t)
	if err != nil {
		return Receipt{}, fmt.Errorf("create the ticket in iTop: %w", err)
	}
	return receipt, nil
}

func (s itop) createTicket(ctx context.Context, settings ticketSettings, t Ticket) (Receipt, error) {
	required := map[string]any{
		"org_id":      map[string]string{"name": s.site.Org},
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
	created, refused, err := s.createLeniently(ctx, settings.Class, required, optional, outputFields)
	if err != nil {
		return Receipt{}, err
	}
	receipt := s.receipt(settings, t, created)
	if refused != "" {
		warning := "The ticket lacks " + settings.key + ".fields, which iTop refused: " + refused
		receipt.Warning = strings.TrimSpace(receipt.Warning + " " + warning)
	}
	return receipt, nil
}

// createLeniently creates a ticket even if an optional field is out of date, such as a caller who has left. The ticket
// is then created without any optional field, and refused is iTop's message.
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
		return object{}, "", errors.New("iTop's response contains no ticket")
	}
	return created[0], refused, nil
}

// receiptOf returns the receipt of a ticket. o must have been read with the field "ref".
func (s itop) receiptOf(t Ticket, o object) Receipt {
	id := o.Key.String()
	return Receipt{
		Name:   cmp.Or(markdown.Line(o.Fields.Ref), o.Class+" "+id),
		URL:    s.page(o.Class, id),
		Class:  o.Class,
		ID:     id,
		Marker: t.Marker,
	}
}

// receipt is like receiptOf, and adds a warning if the ticket's priority is not the intended one.
func (s itop) receipt(settings ticketSettings, t Ticket, o object) Receipt {
	receipt := s.receiptOf(t, o)
	if got := string(o.Fields.Priority); got != strconv.Itoa(settings.Priority) {
		receipt.Warning = fmt.Sprintf("iTop gave the ticket priority %s, not %d: "+
			"set %s.impact and urgency to suit the site's priority matrix.",
			cmp.Or(got, "none"), settings.Priority, settings.key)
	}
	return receipt
}

func (s itop) page(class, id string) string {
	return s.site.URL + "/pages/UI.php?operation=details&class=" + url.QueryEscape(class) + "&id=" + url.QueryEscape(id)
}

// FileLimit keeps a file, once encoded, within the 1 MB that web servers commonly take.
func (itop) FileLimit() int { return 400_000 }
