package doctor

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/ticket"
)

const testTitle = "Test by planwarden doctor: nothing is wrong"

func (d doctor) itopChecks() (checks []check) {
	var seen []*config.ITop
	for _, entry := range d.entries() {
		same := func(site *config.ITop) bool { return reflect.DeepEqual(site, entry.ITop) }
		if entry.ITop != nil && !slices.ContainsFunc(seen, same) {
			seen = append(seen, entry.ITop)
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				return d.checkITop(ctx, of("iTop", entry), *entry.ITop)
			}))
		}
	}
	if len(checks) == 0 && d.OpenTicket {
		return []check{func(context.Context) []Result {
			const remedy = "Add `itop`. Without it, tickets are issues on the Git host."
			return []Result{Subject("iTop").Skip("is not configured, so no ticket was opened", remedy)}
		}}
	}
	return checks
}

func (d doctor) checkITop(ctx context.Context, subject Subject, site config.ITop) []Result {
	// The errors from iTop include their remedies.
	probe := ticket.NewITopCheck(site, d.Client)
	if err := probe.Login(ctx); err != nil {
		return []Result{subject.Fail("cannot log in at "+site.URL, Remedy(err, "")).Because(err)}
	}
	results := []Result{subject.OK("logged in at %s", site.URL)}
	switch n, err := probe.Organizations(ctx); {
	case err != nil:
		results = append(results, subject.Fail("organizations cannot be read", Remedy(err, "")).Because(err))
	case n != 1:
		text := fmt.Sprintf("%d organizations are named %q, and a ticket needs exactly one", n, site.Org)
		results = append(results, subject.Fail(text,
			"Set itop.org to the name as iTop shows it, and let the account see that organization."))
	default:
		results = append(results, subject.OK("knows the organization %q", site.Org))
	}
	results = append(results, itopModel(ctx, subject, probe)...)
	var opened ticket.Receipt
	if d.OpenTicket {
		var result Result
		opened, result = d.openTicket(ctx, subject, site)
		results = append(results, result)
	} else {
		results = append(results, subject.Skip("no ticket was opened",
			"Add --open-ticket to test the priority, and the rights to create a ticket and write its log."))
	}
	if site.Changes != nil {
		results = append(results, itopChanges(ctx, subject, probe)...)
		results = append(results, itopZone(ctx, subject, probe, *site.Changes, opened))
	}
	if site.CMDB != nil {
		results = append(results, itopCMDB(ctx, subject, probe, *site.CMDB)...)
	}
	return results
}

// itopModel checks iTop's classes and modules. A part that incidents do not need gives only a warning.
func itopModel(ctx context.Context, subject Subject, probe ticket.ITopCheck) (results []Result) {
	if class, err := probe.Class(ctx, ticket.Incident); err != nil {
		results = append(results, subject.Fail("the class "+class+" cannot be used", Remedy(err, "")).Because(err))
	} else {
		results = append(results, subject.OK("incidents are filed as %s", class))
	}
	if class, err := probe.Class(ctx, ticket.Review); err != nil {
		results = append(results, subject.Warn("/review cannot use the class "+class, Remedy(err, "")).Because(err))
	} else {
		results = append(results, subject.OK("reviews are filed as %s", class))
	}
	if err := probe.Attachments(ctx); err != nil {
		results = append(results, subject.Warn("attachments cannot be read, so a review will go into its ticket's log",
			"Install iTop's attachments module, and give the account the profile Support Agent.").Because(err))
	} else {
		results = append(results, subject.OK("has attachments"))
	}
	if err := probe.CMDB(ctx); err != nil {
		return append(results, subject.Warn("virtual machines cannot be read, so tickets will not link to them",
			"Install iTop's virtualization module, and let the account read the class VirtualMachine.").Because(err))
	}
	return append(results, subject.OK("has virtual machines in its CMDB"))
}

func (d doctor) openTicket(ctx context.Context, subject Subject, site config.ITop) (ticket.Receipt, Result) {
	system := ticket.NewITop(site, d.Client)
	receipt, err := system.Open(ctx, ticket.Ticket{
		Marker: randomHex(6), Title: testTitle,
		Sections: []ticket.Section{{Text: "Someone ran planwarden doctor --open-ticket. Please close this ticket."}},
	})
	if err != nil {
		return ticket.Receipt{}, subject.Fail("no ticket can be opened", Remedy(err, "")).Because(err)
	}
	return receipt, followTicket(ctx, subject, system, receipt)
}

// followTicket tries the log and an attachment of the test ticket.
func followTicket(ctx context.Context, subject Subject, system ticket.System, receipt ticket.Receipt) Result {
	opened := fmt.Sprintf("opened %s, for you to close: %s", receipt.Name, receipt.URL)
	entry := ticket.Entry{Marker: randomHex(6), Sections: []ticket.Section{{Text: testTitle}}}
	if err := system.Log(ctx, receipt, entry); err != nil {
		return subject.Fail(opened+", but its log cannot be written", Remedy(err, "")).Because(err)
	}
	warning, err := system.Attach(ctx, receipt, ticket.File{Name: "test.md", Markdown: testTitle})
	if err != nil {
		return subject.Fail(opened+", but nothing can be attached to it", Remedy(err, "")).Because(err)
	}
	warning = strings.TrimSpace(receipt.Warning + " " + warning)
	if warning != "" {
		return subject.Warn(opened, warning)
	}
	return subject.OK("%s", opened)
}

func randomHex(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data) // It never fails.
	return hex.EncodeToString(data)
}
