package doctor

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/notify"
	"github.com/planwarden/planwarden/internal/ticket"
)

const testTitle = "Test by planwarden doctor: nothing is wrong"

func (d doctor) itopChecks() (checks []check) {
	var seen []*config.ITop
	for _, entry := range d.entries() {
		repeated := slices.ContainsFunc(seen, func(site *config.ITop) bool { return reflect.DeepEqual(site, entry.ITop) })
		if entry.ITop != nil && !repeated {
			seen = append(seen, entry.ITop)
			checks = append(checks, d.timed(func(ctx context.Context) []Result { return d.checkITop(ctx, of("iTop", entry), *entry.ITop) }))
		}
	}
	if len(checks) == 0 && d.OpenTicket {
		return []check{func(context.Context) []Result {
			return []Result{Subject("iTop").Skip("none is configured, so no ticket was opened", "Add `itop`. Without it, tickets are issues on the forge.")}
		}}
	}
	return checks
}

func (d doctor) checkITop(ctx context.Context, subject Subject, site config.ITop) []Result {
	// iTop's own refusals carry their remedies.
	probe := ticket.NewITopCheck(site, d.Client)
	if err := probe.Login(ctx); err != nil {
		return []Result{subject.Fail("no login at "+site.URL, Remedy(err, "")).Because(err)}
	}
	results := []Result{subject.OK("logged in at %s", site.URL)}
	switch n, err := probe.Organizations(ctx); {
	case err != nil:
		results = append(results, subject.Fail("organizations cannot be read", Remedy(err, "")).Because(err))
	case n != 1:
		results = append(results, subject.Fail(fmt.Sprintf("%d organizations are named %q, and a ticket needs exactly one", n, site.Org),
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
			"Only a ticket proves the right to create one and to write its log, and its priority: add --open-ticket."))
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

// itopModel only warns of what an incident can do without.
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
		return append(results, subject.Warn("virtual machines cannot be read, so tickets will link none",
			"Install iTop's virtualization module, and let the account read the class VirtualMachine.").Because(err))
	}
	return append(results, subject.OK("has virtual machines in its CMDB"))
}

func (d doctor) openTicket(ctx context.Context, subject Subject, site config.ITop) (ticket.Receipt, Result) {
	desk := ticket.NewITop(site, d.Client)
	receipt, err := desk.Open(ctx, ticket.Ticket{
		Marker: randomHex(6), Title: testTitle,
		Sections: []ticket.Section{{Text: "Someone ran planwarden doctor --open-ticket. Please close this ticket."}},
	})
	if err != nil {
		return ticket.Receipt{}, subject.Fail("no ticket can be opened", Remedy(err, "")).Because(err)
	}
	return receipt, followTicket(ctx, subject, desk, receipt)
}

// followTicket tries the log and an attachment of the test ticket.
func followTicket(ctx context.Context, subject Subject, desk ticket.System, receipt ticket.Receipt) Result {
	opened := fmt.Sprintf("opened %s, for you to close: %s", receipt.Name, receipt.URL)
	if err := desk.Log(ctx, receipt, ticket.Entry{Marker: randomHex(6), Sections: []ticket.Section{{Text: testTitle}}}); err != nil {
		return subject.Fail(opened+", but its log cannot be written", Remedy(err, "")).Because(err)
	}
	warning, err := desk.Attach(ctx, receipt, ticket.File{Name: "test.md", Markdown: testTitle})
	if err != nil {
		return subject.Fail(opened+", but nothing can be attached to it", Remedy(err, "")).Because(err)
	}
	if warning = strings.TrimSpace(receipt.Warning + " " + warning); warning != "" {
		return subject.Warn(opened, warning)
	}
	return subject.OK("%s", opened)
}

func (d doctor) chatChecks() (checks []check) {
	seen := map[string]bool{}
	for _, entry := range d.entries() {
		for _, chat := range entry.Chat {
			if !seen[chat.Destination()] {
				seen[chat.Destination()] = true
				checks = append(checks, d.timed(func(ctx context.Context) []Result {
					return []Result{d.checkChat(ctx, of("chat "+chat.Kind, entry), chat)}
				}))
			}
		}
	}
	return checks
}

func (d doctor) checkChat(ctx context.Context, subject Subject, chat config.Chat) Result {
	const remedy = "Compare the keys of this chat with its own settings: docs/chat.md says where each is found."
	if d.SendMessage {
		if err := notify.NewSender(d.Client).Send(ctx, chat, notify.Message{ID: randomHex(16), Event: "test", Title: testTitle, Time: time.Now().UTC()}); err != nil {
			return subject.Fail("the message was not taken", Remedy(err, remedy)).Because(err)
		}
		return subject.OK("took a test message")
	}
	// The rest of the address is the secret, and any call to it might post.
	address, err := url.Parse(chat.URL)
	if err != nil {
		return subject.Fail("its url cannot be read", remedy)
	}
	d = d.trusting(chat.Authorities)
	if _, err := d.status(ctx, http.MethodHead, address.Scheme+"://"+address.Host+"/", ""); err != nil {
		return subject.Fail(address.Host+" cannot be reached", Remedy(err, remedy)).Because(err)
	}
	return subject.OK("%s can be reached; --send-message tries the whole address", address.Host)
}

func randomHex(bytes int) string {
	data := make([]byte, bytes)
	_, _ = rand.Read(data) // It never fails.
	return hex.EncodeToString(data)
}
