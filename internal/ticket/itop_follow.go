package ticket

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	attachmentClass = "Attachment"
	machineClass    = "VirtualMachine"
	linkClass       = "lnkFunctionalCIToTicket"
)

// look returns some fields of a ticket. A ticket that was deleted has no Key.
func (d itop) look(ctx context.Context, r Receipt, fields string) (object, error) {
	// On another site the same id is someone else's ticket.
	if r.URL != d.page(r.Class, r.ID) {
		return object{}, retry.Final(ErrOtherDesk)
	}
	found, err := d.get(ctx, r.Class, json.Number(r.ID), fields)
	if err != nil {
		return object{}, fmt.Errorf("read %s in iTop: %w", r.Name, err)
	}
	if len(found) == 0 {
		return object{}, nil
	}
	return found[0], nil
}

func (d itop) Closed(ctx context.Context, r Receipt) (bool, error) {
	found, err := d.look(ctx, r, "operational_status")
	return err == nil && (found.Key == "" || found.Fields.Status == "resolved" || found.Fields.Status == "closed"), err
}

func (d itop) Log(ctx context.Context, r Receipt, e Entry) error {
	return d.append(ctx, r, e.ticket(), entryLimit)
}

// append reads the log first, since iTop takes the same entry twice.
func (d itop) append(ctx context.Context, r Receipt, entry Ticket, limit int) error {
	if err := entry.check(); err != nil {
		return err
	}
	found, err := d.look(ctx, r, "public_log")
	if err != nil {
		return err
	}
	for _, logged := range found.Fields.Log.Entries {
		if strings.Contains(logged.Message, entry.tag()) {
			return nil
		}
	}
	item := map[string]string{"message": fit(entry, limit, renderText), "format": "text"}
	_, err = d.call(ctx, operation{
		Operation: "core/update", Class: r.Class, Key: json.Number(r.ID), Comment: author, OutputFields: "id",
		Fields: map[string]any{"public_log": map[string]any{"add_item": item}},
	})
	if err != nil {
		return fmt.Errorf("add to the log of %s in iTop: %w", r.Name, err)
	}
	return nil
}

func (d itop) Attach(ctx context.Context, r Receipt, f File) (string, error) {
	found, err := d.look(ctx, r, "org_id")
	if err != nil {
		return "", err
	}
	if err = d.attach(ctx, r, found.Fields.Org, f); err == nil {
		return "", nil
	}
	reason := declined(err)
	if reason == "" {
		return "", fmt.Errorf("attach %s to %s in iTop: %w", f.Name, r.Name, err)
	}
	// Read-only mode looks like a lack of rights, but fails here too, so that all is tried again.
	if err := d.append(ctx, r, Ticket{Marker: r.Marker, Sections: []Section{{Heading: f.Name, Pre: f.Markdown}}}, bodyLimit); err != nil {
		return "", err
	}
	return "iTop refused the attachment, so its text is in the ticket's log: " + reason, nil
}

func (d itop) attach(ctx context.Context, r Receipt, org scalar, f File) error {
	// Others may attach files too, and only its contents tell a file's name.
	attached, err := d.get(ctx, attachmentClass, criteria{"item_class": r.Class, "item_id": r.ID}, "id,contents")
	if err != nil || slices.ContainsFunc(attached, func(o object) bool { return o.Fields.Contents.Filename == f.Name }) {
		return err
	}
	_, err = d.create(ctx, attachmentClass, map[string]any{
		"item_class": r.Class, "item_id": json.Number(r.ID), "item_org_id": json.Number(org),
		"contents": map[string]string{"filename": f.Name, "mimetype": "text/plain", "data": base64.StdEncoding.EncodeToString([]byte(f.Markdown))},
	}, "id")
	return err
}

func (d itop) Link(ctx context.Context, r Receipt, machine string) (string, error) {
	found, err := d.look(ctx, r, "org_id")
	if err != nil {
		return "", err
	}
	whyNot, err := d.link(ctx, r, found.Fields.Org, machine)
	if reason := declined(err); reason != "" {
		return "iTop refused: " + reason, nil
	} else if err != nil {
		return "", fmt.Errorf("link %s to %s in iTop: %w", r.Name, machine, err)
	}
	return whyNot, nil
}

func (d itop) link(ctx context.Context, r Receipt, org scalar, machine string) (whyNot string, err error) {
	named, err := d.get(ctx, machineClass, criteria{"name": machine}, "id,org_id")
	if err != nil {
		return "", err
	}
	named = slices.DeleteFunc(named, func(o object) bool { return o.Fields.Org != org })
	if len(named) != 1 {
		return fmt.Sprintf("the ticket's organization has %d virtual machines of that name", len(named)), nil
	}
	_, err = d.create(ctx, linkClass, map[string]any{"ticket_id": json.Number(r.ID), "functionalci_id": named[0].Key, "impact_code": "manual"}, "id")
	if refusedFor(err, "") {
		// A link that is there already is refused with the same code as any other.
		there, lookErr := d.get(ctx, linkClass, criteria{"ticket_id": r.ID, "functionalci_id": named[0].Key.String()}, "id")
		if lookErr == nil && len(there) > 0 {
			return "", nil
		}
	}
	return "", err
}
