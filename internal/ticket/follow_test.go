package ticket_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/ticket"
)

var (
	review = ticket.Ticket{Marker: "8d41b6a09c33", Kind: ticket.Review, Title: "Review infra/prod!42"}
	file   = ticket.File{Name: "review.md", Markdown: "### 1 VM will be destroyed\n\n<details>語</details>"}
	entry  = ticket.Entry{Marker: "0123456789ab", Sections: incident.Sections, Link: incident.Link}
)

func onBothModels(t *testing.T, test func(*testing.T, *itop.Server, ticket.System)) {
	for _, model := range []string{"ITIL", "simple"} {
		t.Run(model, func(t *testing.T) {
			s := itop.New(t)
			if model == "simple" {
				s.UseSimpleModel()
			}
			test(t, s, ticket.NewITop(site(s), nil))
		})
	}
}

// despiteALostReply makes a call whose reply is lost, and then repeats it twice.
func despiteALostReply(t *testing.T, s *itop.Server, call func() (remark string, err error)) {
	t.Helper()
	s.LoseNextReply()
	if _, err := call(); err == nil || retry.IsFinal(err) {
		t.Fatalf("a lost reply gave %v", err)
	}
	for range 2 {
		if remark, err := call(); remark != "" || err != nil {
			t.Fatalf("got %q, %v", remark, err)
		}
	}
}

func TestAReviewIsAP4RequestWithOneAttachment(t *testing.T) {
	onBothModels(t, func(t *testing.T, s *itop.Server, system ticket.System) {
		receipt := open(t, system, review)
		if _, err := system.Attach(t.Context(), receipt, ticket.File{Name: "theirs.md"}); err != nil {
			t.Fatal(err)
		}
		despiteALostReply(t, s, func() (string, error) { return system.Attach(t.Context(), receipt, file) })
		got := only(t, s)
		if got.Class != "UserRequest" || got.Priority != "4" || got.Fields["impact"] != "3" ||
			got.Fields["request_type"] != "service_request" || receipt.Warning != "" {
			t.Errorf("got %+v, %+v", got, receipt)
		}
		if len(got.Attachments) != 2 || got.Attachments[1].Name != file.Name ||
			got.Attachments[1].Data != file.Markdown {
			t.Errorf("got %+v", got.Attachments)
		}
	})
}

func TestAReviewHasItsOwnSettings(t *testing.T) {
	s := itop.New(t)
	settings := site(s)
	settings.Org, settings.Incident.Urgency = itop.OtherOrg, 1
	settings.Request = config.TicketClass{Urgency: 3, Fields: map[string]string{"origin": "monitoring"}}
	warning := open(t, ticket.NewITop(settings, nil), review).Warning
	if !strings.Contains(warning, "priority 3, not 4: set itop.request.impact") ||
		!strings.Contains(warning, "lacks itop.request.fields") || only(t, s).Fields["org_name"] != itop.OtherOrg {
		t.Errorf("got %q and %+v", warning, only(t, s))
	}
}

func TestWithoutAttachmentsTheFileGoesIntoTheLog(t *testing.T) {
	s := itop.New(t)
	system := ticket.NewITop(site(s), nil)
	receipt := open(t, system, review)
	s.SetReadOnly(true)
	if _, err := system.Attach(t.Context(), receipt, file); err == nil || retry.IsFinal(err) {
		t.Errorf("read-only mode gave %v", err)
	}
	s.SetReadOnly(false)
	s.RemoveClass("Attachment")
	for range 2 {
		if warning, err := system.Attach(t.Context(), receipt, file); err != nil ||
			!strings.Contains(warning, "in the ticket's log") {
			t.Errorf("got %q, %v", warning, err)
		}
	}
	if log := only(t, s).Log; len(log) != 1 || !strings.Contains(log[0], file.Markdown) {
		t.Errorf("got %q", log)
	}
}

func TestLogsEachEntryOnceUntilResolved(t *testing.T) {
	onBothModels(t, func(t *testing.T, s *itop.Server, system ticket.System) {
		receipt := open(t, system, incident)
		long := ticket.Entry{
			Marker: "bbbbbbbbbbbb", Sections: []ticket.Section{{Text: "second", Pre: strings.Repeat("я", 100_000)}},
		}
		for _, e := range []ticket.Entry{entry, long} {
			despiteALostReply(t, s, func() (string, error) { return "", system.Log(t.Context(), receipt, e) })
		}
		want := "Gone\nAsk @all\n/close\n- vm[\"<a>\"]\nip = <computed>\n```\n\n" + incident.Link + " [pw:0123456789ab]"
		if log := only(t, s).Log; len(log) != 2 || log[0] != want || !strings.HasPrefix(log[1], "second") ||
			len(log[1]) > 20_000 {
			t.Errorf("got %.300q", log)
		}
		for _, want := range []bool{false, true} {
			if closed, err := system.Closed(t.Context(), receipt); closed != want || err != nil {
				t.Errorf("closed: got %v, %v", closed, err)
			}
			s.Resolve(receipt.Name)
		}
	})
}

func TestAReceiptWorksAtItsOwnSystemOnly(t *testing.T) {
	first, second, f := itop.New(t), itop.New(t), &tracker{}
	systems := []ticket.System{ticket.NewITop(site(first), nil), ticket.NewITop(site(second), nil),
		ticket.NewIssues(f, "infra/prod")}
	for i, system := range systems {
		receipt := open(t, system, incident)
		for _, other := range slices.Delete(slices.Clone(systems), i, i+1) {
			if err := other.Log(t.Context(), receipt, entry); !errors.Is(err, ticket.ErrOtherSystem) {
				t.Errorf("system %d: got %v", i, err)
			}
		}
	}
}

func TestLinksTheOneMachineOfItsOrganization(t *testing.T) {
	const odd = `it's' OR 1=1 \ 100%`
	onBothModels(t, func(t *testing.T, s *itop.Server, system ticket.System) {
		for _, name := range []string{"web01", odd, "twin", "twin"} {
			s.AddMachine(itop.Org, name)
		}
		s.AddMachine(itop.OtherOrg, "web01")
		s.AddMachine(itop.OtherOrg, "theirs")
		receipt := open(t, system, incident)
		for _, name := range []string{"WEB01", odd} {
			despiteALostReply(t, s, func() (string, error) { return system.Link(t.Context(), receipt, name) })
		}
		unlinked := func(name, want string) {
			if whyNot, err := system.Link(t.Context(), receipt, name); err != nil || !strings.Contains(whyNot, want) {
				t.Errorf("%s: got %q, %v", name, whyNot, err)
			}
		}
		unlinked("twin", "has 2")
		unlinked("theirs", "has 0")
		unlinked("%", "has 0")
		s.RemoveClass("VirtualMachine")
		unlinked("VM1", "not a valid class")
		if got := only(t, s).Machines; !slices.Equal(got, []string{"web01", odd}) {
			t.Errorf("linked %q", got)
		}
	})
}

func TestAnIssueGetsEachCommentOnce(t *testing.T) {
	f := &tracker{lostErr: errors.New("EOF")}
	system := ticket.NewIssues(f, "infra/prod")
	receipt := open(t, system, review)
	if err := system.Log(t.Context(), receipt, entry); err == nil {
		t.Error("a lost reply gave no error")
	}
	for range 2 {
		err := system.Log(t.Context(), receipt, entry)
		if _, attachErr := system.Attach(t.Context(), receipt, file); err != nil || attachErr != nil {
			t.Fatal(err, attachErr)
		}
	}
	if len(f.comments) != 2 || !strings.Contains(f.comments[0].Body, "@\u200ball\n\n\u200b/close") ||
		!strings.HasPrefix(f.comments[1].Body, file.Markdown) {
		t.Errorf("got %+v", f.comments)
	}
}

func TestWhetherAnIssueIsClosed(t *testing.T) {
	down := errors.New("down")
	for name, c := range map[string]struct {
		tracker tracker
		want    bool
		err     error
	}{
		"open":          {},
		"closed":        {tracker: tracker{closed: true}, want: true},
		"deleted":       {tracker: tracker{readErr: forge.ErrNotFound}, want: true},
		"a passing 404": {tracker: tracker{readErr: forge.ErrNotFound, titles: []string{incident.Marker}}},
		"an outage":     {tracker: tracker{readErr: forge.ErrNotFound, searchErr: down}, err: down},
	} {
		got, err := ticket.NewIssues(&c.tracker, "infra/prod").Closed(t.Context(),
			ticket.Receipt{ID: "1", Marker: incident.Marker})
		if got != c.want || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
