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

// checkSite refuses a receipt of another site, where the same id is someone else's ticket.
func (s itop) checkSite(r Receipt) error {
	if r.URL != s.page(r.Class, r.ID) {
		return retry.Final(ErrOtherSystem)
	}
	return nil
}

// readTicket returns some fields of a ticket. A ticket that was deleted has no Key.
func (s itop) readTicket(ctx context.Context, r Receipt, fields string) (object, error) {
	if err := s.checkSite(r); err != nil {
		return object{}, err
	}
	found, err := s.get(ctx, r.Class, json.Number(r.ID), fields)
	if err != nil {
		return object{}, fmt.Errorf("read %s in iTop: %w", r.Name, err)
	}
	if len(found) == 0 {
		return object{}, nil
	}
	return found[0], nil
}

func (s itop) Closed(ctx context.Context, r Receipt) (bool, error) {
	found, err := s.readTicket(ctx, r, "operational_status")
	if err != nil {
		return false, err
	}
	deleted := found.Key == ""
	return deleted || found.Fields.Status == "resolved" || found.Fields.Status == "closed", nil
}

func (s itop) Log(ctx context.Context, r Receipt, e Entry) error {
	return s.appendLog(ctx, r, e.ticket(), entryLimit)
}

// appendLog reads the log first, since iTop would accept the same entry twice.
func (s itop) appendLog(ctx context.Context, r Receipt, entry Ticket, limit int) error {
	if err := entry.check(); err != nil {
		return err
	}
	log := "public_log"
	found, err := s.readTicket(ctx, r, log)
	if refusedFor(err, log) {
		// A change ticket has only a private log.
		log = "private_log"
		found, err = s.readTicket(ctx, r, log)
	}
	if err != nil {
		return err
	}
	for _, logged := range slices.Concat(found.Fields.Log.Entries, found.Fields.PrivateLog.Entries) {
		if strings.Contains(logged.Message, entry.tag()) {
			return nil
		}
	}
	item := map[string]string{"message": fit(entry, limit, renderText), "format": "text"}
	err = s.update(ctx, r.Class, r.ID, map[string]any{log: map[string]any{"add_item": item}})
	if err != nil {
		return fmt.Errorf("add to the log of %s in iTop: %w", r.Name, err)
	}
	return nil
}

func (s itop) Attach(ctx context.Context, r Receipt, f File) (string, error) {
	found, err := s.readTicket(ctx, r, "org_id")
	if err != nil {
		return "", err
	}
	err = s.attach(ctx, r, found.Fields.Org, f)
	if err == nil {
		return "", nil
	}
	reason := deniedReason(err)
	if reason == "" {
		return "", fmt.Errorf("attach %s to %s in iTop: %w", f.Name, r.Name, err)
	}
	// iTop's read-only mode looks like a missing permission. In that mode this write fails too, so the call is retried.
	entry := Ticket{Marker: r.Marker, Sections: []Section{{Heading: f.Name, Pre: f.Markdown}}}
	if err := s.appendLog(ctx, r, entry, bodyLimit); err != nil {
		return "", err
	}
	return "iTop refused the attachment, so its text is in the ticket's log: " + reason, nil
}

func (s itop) attach(ctx context.Context, r Receipt, org scalar, f File) error {
	// Others may attach files too, and a file's name is only in its field "contents".
	attached, err := s.get(ctx, attachmentClass, criteria{"item_class": r.Class, "item_id": r.ID}, "id,contents")
	if err != nil {
		return err
	}
	if slices.ContainsFunc(attached, func(o object) bool { return o.Fields.Contents.Filename == f.Name }) {
		return nil
	}
	data := base64.StdEncoding.EncodeToString([]byte(f.Markdown))
	_, err = s.create(ctx, attachmentClass, map[string]any{
		"item_class": r.Class, "item_id": json.Number(r.ID), "item_org_id": json.Number(org),
		"contents": map[string]string{"filename": f.Name, "mimetype": "text/plain", "data": data},
	}, "id")
	return err
}

func (s itop) Link(ctx context.Context, r Receipt, machine string) (string, error) {
	found, err := s.readTicket(ctx, r, "org_id")
	if err != nil {
		return "", err
	}
	whyNot, err := s.link(ctx, r, found.Fields.Org, machine)
	if reason := deniedReason(err); reason != "" {
		return "iTop refused: " + reason, nil
	}
	if err != nil {
		return "", fmt.Errorf("link %s to %s in iTop: %w", r.Name, machine, err)
	}
	return whyNot, nil
}

func (s itop) link(ctx context.Context, r Receipt, org scalar, machine string) (whyNot string, err error) {
	named, err := s.get(ctx, machineClass, criteria{"name": machine}, "id,org_id")
	if err != nil {
		return "", err
	}
	named = slices.DeleteFunc(named, func(o object) bool { return o.Fields.Org != org })
	if len(named) != 1 {
		return fmt.Sprintf("the ticket's organization has %d virtual machines of that name", len(named)), nil
	}
	machineID := named[0].Key
	fields := map[string]any{"ticket_id": json.Number(r.ID), "functionalci_id": machineID, "impact_code": "manual"}
	_, err = s.create(ctx, linkClass, fields, "id")
	if refusedFor(err, "") {
		// A link that is there already is refused with the same code as any other.
		sameLink := criteria{"ticket_id": r.ID, "functionalci_id": machineID.String()}
		existing, getErr := s.get(ctx, linkClass, sameLink, "id")
		if getErr == nil && len(existing) > 0 {
			return "", nil
		}
	}
	return "", err
}
