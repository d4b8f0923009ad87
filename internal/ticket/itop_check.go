package ticket

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
)

// ITopCheck tests whether an iTop site would accept planwarden's tickets. It writes nothing.
type ITopCheck struct{ rest rest }

// NewITopCheck returns an ITopCheck for a site. It makes no network call.
func NewITopCheck(site config.ITop, client *http.Client) ITopCheck {
	return ITopCheck{rest: newREST(site, client)}
}

// Login returns an error unless the account may use the REST service.
func (c ITopCheck) Login(ctx context.Context) error {
	_, err := c.rest.call(ctx, operation{Operation: "list_operations"})
	return err
}

// Organizations counts the organizations that have the configured name. A ticket needs exactly one.
func (c ITopCheck) Organizations(ctx context.Context) (int, error) {
	found, err := c.rest.get(ctx, "Organization", "SELECT Organization WHERE name = "+literal(c.rest.site.Org), "id")
	return len(found), err
}

// Class returns the class in which a kind of ticket is filed. It returns an error unless the class is readable, and has
// a log and the configured fields.
func (c ITopCheck) Class(ctx context.Context, kind Kind) (string, error) {
	settings := settingsFor(c.rest.site, kind)
	fields := []string{outputFields, "operational_status", "public_log"}
	fields = append(fields, slices.Sorted(maps.Keys(settings.Fields))...)
	_, err := c.rest.find(ctx, &settings, "[pw:000000000000]", strings.Join(fields, ","))
	return settings.Class, err
}

// Attachments returns an error unless the site has attachments, and the account may read them.
func (c ITopCheck) Attachments(ctx context.Context) error {
	_, err := c.rest.get(ctx, attachmentClass, criteria{"item_class": author}, "id")
	return err
}

// CMDB returns an error unless the site has virtual machines, and the account may read them.
func (c ITopCheck) CMDB(ctx context.Context) error {
	_, err := c.rest.get(ctx, machineClass, criteria{"name": author}, "id,org_id")
	return err
}
