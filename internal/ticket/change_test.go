package ticket_test

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/ticket"
)

// The change models.
const (
	itil   = "itil"
	simple = "simple"
)

var (
	change = ticket.Change{
		Marker: "c4a1c7e5b203", Title: "Replace web01", Link: "https://git.example.com/pulls/42",
		Impact: "web01 is <replaced>", Fallback: "Restore the backup.\nThen start it.", Outage: true,
		Sections: []ticket.Section{{Heading: "Plan", Items: []string{"1 to replace"}}},
	}
	// saturday is a past night in summer time.
	saturday = time.Date(2026, time.July, 4, 20, 0, 0, 0, time.UTC)
	// It is always between longAgo and farAhead.
	longAgo  = time.Date(2020, time.January, 1, 0, 0, 0, 0, time.UTC)
	farAhead = time.Date(2099, time.January, 1, 0, 0, 0, 0, time.UTC)
)

func hour(n int) time.Time { return saturday.Add(time.Duration(n) * time.Hour) }

// shop is a site with changes and the CMDB turned on, and its people.
type shop struct {
	itop.People
	t    *testing.T
	site config.ITop
}

// newShop starts a fake. If PLANWARDEN_TEST_ITOP_ITIL or _SIMPLE has the address of a real iTop, it takes that.
// The real one needs iTop's sample data, our extension and the fake's accounts, and must be reset for each test.
func newShop(t *testing.T, model string) *shop {
	address := os.Getenv("PLANWARDEN_TEST_ITOP_" + strings.ToUpper(model))
	if address == "" {
		fake := itop.New(t)
		if model == simple {
			fake.UseSimpleModel()
		}
		address = fake.URL()
	}
	return shopAt(t, address)
}

func shopAt(t *testing.T, address string) *shop {
	site := config.ITop{
		URL: address, User: itop.User, Password: itop.Password, Org: itop.Org,
		Changes: &config.Changes{}, CMDB: &config.CMDB{},
	}
	return &shop{People: itop.People{T: t, Site: address}, t: t, site: site}
}

func inBothModels(t *testing.T, test func(t *testing.T, s *shop, model string)) {
	for _, model := range []string{itil, simple} {
		t.Run(model, func(t *testing.T) { test(t, newShop(t, model), model) })
	}
}

// connector uses the default HTTP client.
var connector ticket.Connector

func (s *shop) changes() ticket.Changes { return connector.Changes(&s.site) }

func (s *shop) open(c ticket.Change) ticket.Receipt {
	s.t.Helper()
	receipt, err := s.changes().OpenChange(s.t.Context(), c)
	if err != nil {
		s.t.Fatal(err)
	}
	return receipt
}

// expect compares a change's state. The wanted Reason is a part of the whole, and an empty Status stands for any.
func (s *shop) expect(r ticket.Receipt, want ticket.ChangeState) {
	s.t.Helper()
	got, err := s.changes().ReadChange(s.t.Context(), r)
	if want.Reason != "" && strings.Contains(got.Reason, want.Reason) {
		want.Reason = got.Reason
	}
	if want.Status == "" {
		want.Status = got.Status
	}
	if got != want || err != nil {
		s.t.Errorf("got %+v, %v\nwant %+v", got, err, want)
	}
}

func (s *shop) advance(r ticket.Receipt, to ticket.Progress, wantWarning string) {
	s.t.Helper()
	warning, err := s.changes().AdvanceChange(s.t.Context(), r, to)
	expectWarning(s.t, warning, err, wantWarning)
}

func (s *shop) expectFields(class string, key any, want map[string]string) {
	s.t.Helper()
	names := slices.Sorted(maps.Keys(want))
	got := s.Read(class, key, strings.Join(names, ","))
	for _, name := range names {
		if got[name] != want[name] {
			s.t.Errorf("%s is %q, want %q", name, got[name], want[name])
		}
	}
}

func expectWarning(t *testing.T, warning string, err error, want string) {
	t.Helper()
	if err != nil || !strings.Contains(warning, want) || want == "" && warning != "" {
		t.Errorf("got the warning %q and the error %v, want the warning %q", warning, err, want)
	}
}

func approved(start, end time.Time) ticket.ChangeState {
	return ticket.ChangeState{Stage: ticket.Approved, Start: start, End: end, Approver: itop.Approver}
}

func TestAChangeGoesFromNewToClosed(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, model string) {
		proposed := change
		proposed.Start, proposed.End, proposed.Guests = hour(0), hour(2), []string{"vm2", "it's unknown"}
		r := s.open(proposed)
		if again := s.open(proposed); again != r || r.Name != "C-000001" || r.Warning != "" {
			t.Errorf("got %+v, then %+v", r, again)
		}
		want := map[string]string{
			"title": "Replace web01 [pw:c4a1c7e5b203]", "outage": "yes", "start_date": "2026-07-04 22:00:00",
			"impact": change.Impact, "fallback": change.Fallback,
		}
		if model == simple {
			want = map[string]string{
				"outage": "yes", "end_date": "2026-07-05 00:00:00", "fallback_plan": change.Fallback,
			}
		}
		s.expectFields(r.Class, json.Number(r.ID), want)
		s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Status: "new"})

		s.Approve(r.Name, longAgo, farAhead)
		s.expect(r, approved(longAgo, farAhead))
		entry := ticket.Entry{Marker: "0123456789ab", Sections: []ticket.Section{{Text: "Applied"}}}
		for range 2 {
			s.advance(r, ticket.Implemented, "")
			if err := ticket.NewITop(s.site, nil).Log(t.Context(), r, entry); err != nil {
				t.Error(err)
			}
		}
		if log := s.Read(r.Class, json.Number(r.ID), "private_log")["private_log"]; strings.Count(log,
			"message:") != 1 {
			t.Errorf("the log is %s", log)
		}
		implemented := approved(longAgo, farAhead)
		implemented.Status = map[string]string{itil: "implemented", simple: "approved"}[model]
		s.expect(r, implemented)

		s.advance(r, ticket.Finished, "")
		s.advance(r, ticket.Finished, "")
		s.expect(r, ticket.ChangeState{Stage: ticket.Closed, Status: "closed"})
	})
}

func TestAnIncidentIsTiedToItsChange(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, _ string) {
		tie := func(incident, change ticket.Receipt, want string) {
			t.Helper()
			warning, err := s.changes().TieIncident(t.Context(), incident, change)
			expectWarning(t, warning, err, want)
		}
		system, second, late := ticket.NewITop(s.site, nil), change, incident
		second.Marker, late.Marker = "222222222222", "333333333333"
		r, failure := s.open(change), open(t, system, incident)
		s.Approve(r.Name, hour(0), hour(2))
		tie(failure, r, "")
		tie(failure, r, "")
		other := s.open(second)
		tie(failure, other, "has another parent change")
		s.expectFields(failure.Class, json.Number(failure.ID), map[string]string{"parent_change_id": r.ID})

		s.advance(r, ticket.Finished, "")
		s.Delete(other.Name)
		afterClosing := open(t, system, late)
		tie(afterClosing, other, "iTop refused")
		tie(afterClosing, r, "")
	})
}

func TestAnEmergencyChangeIsLeftToPeople(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, model string) {
		emergency := change
		emergency.Emergency = true
		r := s.open(emergency)
		title := s.Read(r.Class, json.Number(r.ID), "title")["title"]
		if model == itil && r.Class != "EmergencyChange" ||
			model == simple && !strings.HasPrefix(title, "Emergency: ") {
			t.Errorf("got the %s %q", r.Class, title)
		}
		s.advance(r, ticket.Finished, "C-000001 is not approved")
		s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Status: "new"})
		s.Approve(r.Name, hour(0), hour(2))
		s.advance(r, ticket.Finished, "")
		s.expect(r, ticket.ChangeState{Stage: ticket.Closed})
	})
}

func TestARejectedOrDeletedChange(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, model string) {
		r := s.open(change)
		s.Reject(r.Name)
		s.expect(r, ticket.ChangeState{Stage: ticket.Rejected})
		s.advance(r, ticket.Implemented, "is not approved")
		s.Step(itop.Implementor, r.Name, map[string]string{itil: "ev_replan", simple: "ev_reopen"}[model],
			itop.Fields{})
		s.expect(r, ticket.ChangeState{Stage: ticket.Pending})
		s.Delete(r.Name)
		s.expect(r, ticket.ChangeState{Stage: ticket.Gone})
		s.advance(r, ticket.Finished, "no longer in iTop")
	})
}

func TestOurOwnApprovalDoesNotCount(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, _ string) {
		r := s.open(change)
		s.ApproveAs(itop.User, r.Name, longAgo, farAhead)
		s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Status: "approved", Reason: "own account"})
	})
}

func TestAStatusIsNoApproval(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, _ string) {
		r := s.open(change)
		class, id := s.Plan(r.Name, longAgo, farAhead)
		s.expect(r, ticket.ChangeState{Stage: ticket.Pending})
		s.Update(itop.Implementor, class, id, itop.Fields{"status": "approved"})
		s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Status: "approved", Reason: "shows no approval"})
	})
}

func TestARoutineChangeIsNeverApproved(t *testing.T) {
	s := newShop(t, itil)
	s.site.Changes.Class = "RoutineChange"
	r := s.open(change)
	s.Plan(r.Name, longAgo, farAhead)
	s.Step(itop.Implementor, r.Name, "ev_implement", itop.Fields{})
	s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Status: "implemented", Reason: "shows no approval"})
}

func TestDatesThatMoveAfterTheApproval(t *testing.T) {
	s := newShop(t, itil)
	r := s.open(change)
	s.Approve(r.Name, hour(0), hour(4))

	s.Move(itop.Implementor, r.Name, hour(1), hour(3))
	s.expect(r, approved(hour(1), hour(3)))

	s.Move(itop.Implementor, r.Name, hour(-5), hour(9))
	widened := approved(hour(0), hour(4))
	widened.Reason = "moved after its approval"
	s.expect(r, widened)

	s.Move(itop.Supervisor, r.Name, hour(24), hour(28))
	s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Reason: "approver must change one of them"})

	s.Move(itop.Approver, r.Name, hour(24), hour(27))
	s.expect(r, approved(hour(24), hour(27)))

	s.Update(itop.Approver, r.Class, json.Number(r.ID), itop.Fields{"end_date": ""})
	s.expect(r, ticket.ChangeState{Stage: ticket.Pending, Reason: "needs a start date, and an end date"})
}

func TestAWrongZoneLetsNoApplyThrough(t *testing.T) {
	s := newShop(t, itil)
	s.site.Changes.TimeZone = &config.Zone{}
	r := s.open(change)
	if !strings.Contains(r.Warning, "itop.changes.time_zone") {
		t.Errorf("the warning is %q", r.Warning)
	}
	// Read as UTC, these dates are one or two hours later, and so seem to be open.
	s.Approve(r.Name, time.Now().Add(-5*time.Hour), time.Now().Add(-10*time.Minute))
	state, err := s.changes().ReadChange(t.Context(), r)
	if !errors.Is(err, ticket.ErrWrongZone) || state != (ticket.ChangeState{}) {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestAChangeThatSomeoneElseOpenedIsNotTaken(t *testing.T) {
	s := newShop(t, itil)
	theirs := s.Create(itop.Implementor, "NormalChange", itop.Fields{
		"org_id": itop.Fields{"name": itop.Org}, "title": "Copy of [pw:" + change.Marker + "]",
		"description": "Other work",
	})
	ours := s.open(change)
	if ours.ID == theirs.String() || s.open(change) != ours {
		t.Errorf("got %+v", ours)
	}
}

func TestStockProfilesCannotTellWhoApproved(t *testing.T) {
	s := newShop(t, itil)
	s.SetProfiles("Support Agent", "Change Implementor")
	r := s.open(change)
	s.Approve(r.Name, longAgo, farAhead)
	state, err := s.changes().ReadChange(t.Context(), r)
	if err == nil || !strings.Contains(err.Error(), `"planwarden Changes"`) || state.Stage == ticket.Approved {
		t.Errorf("got %+v, %v", state, err)
	}
}

func TestAStaleFieldDoesNotCostTheChange(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, _ string) {
		s.site.Changes.Fields = map[string]string{"caller_id": "SELECT Person WHERE name = 'Left'"}
		long := change
		long.Impact, long.Fallback = strings.Repeat("é<", 50_000), strings.Repeat("é<", 50_000)
		if r := s.open(long); !strings.Contains(r.Warning, "lacks itop.changes.fields") {
			t.Errorf("the warning is %q", r.Warning)
		}
	})
}

func TestChangesSurviveLostReplies(t *testing.T) {
	fake := itop.New(t)
	s, linked := shopAt(t, fake.URL()), change
	fake.AddMachine(itop.OtherOrg, "theirs")
	fake.AddMachine(itop.Org, "VM3")
	linked.Guests = []string{"VM2", "VM3", "theirs"}
	fake.LoseNextReply()
	if _, err := s.changes().OpenChange(t.Context(), linked); err == nil || retry.IsFinal(err) {
		t.Fatalf("got %v", err)
	}
	r := s.open(linked)
	s.Approve(r.Name, hour(0), hour(2))
	before := fake.Writes()
	s.expect(r, approved(hour(0), hour(2)))
	if fake.Writes() != before {
		t.Error("a read outside the dates wrote")
	}
	fake.LoseNextReply()
	if _, err := s.changes().AdvanceChange(t.Context(), r, ticket.Finished); err == nil || retry.IsFinal(err) {
		t.Fatalf("got %v", err)
	}
	s.advance(r, ticket.Finished, "")
	got := fake.Changes()
	if len(got) != 1 || got[0].Fields["status"] != "closed" || !slices.Equal(got[0].Machines, []string{"VM2"}) {
		t.Errorf("got %+v", got)
	}
	if !strings.HasPrefix(got[0].Description, "<h2>Impact</h2><p>web01 is &lt;replaced&gt;</p><h2>Fallback plan") {
		t.Errorf("the description is %s", got[0].Description)
	}
}

func TestASiteThatCannotAnswerApprovesNothing(t *testing.T) {
	fake := itop.New(t)
	s := shopAt(t, fake.URL())
	r := s.open(change)
	s.Approve(r.Name, longAgo, farAhead)
	refused := func(changes ticket.Changes, want string) {
		t.Helper()
		state, err := changes.ReadChange(t.Context(), r)
		if err == nil || !strings.Contains(err.Error(), want) || state != (ticket.ChangeState{}) {
			t.Errorf("got %+v, %v, want %s", state, err, want)
		}
	}
	fake.SetReadOnly(true)
	refused(s.changes(), "read-only")
	fake.SetMaintenance(true)
	refused(s.changes(), "maintenance")
	refused(shopAt(t, itop.New(t).URL()).changes(), ticket.ErrOtherSystem.Error())
}

func TestFeaturesThatAreOffHaveNoAdapter(t *testing.T) {
	for _, site := range []*config.ITop{nil, {URL: "https://itop.example.com"}} {
		if connector.Changes(site) != nil || connector.CMDB(site) != nil {
			t.Errorf("%+v has an adapter", site)
		}
	}
}

func TestChecksOfChangesAndTheCMDB(t *testing.T) {
	inBothModels(t, func(t *testing.T, s *shop, model string) {
		ctx, check := t.Context(), ticket.NewITopCheck(s.site, nil)
		want := map[string]string{itil: "NormalChange EmergencyChange", simple: "Change Change"}[model]
		if class, emergency, err := check.ChangeClasses(ctx); class+" "+emergency != want || err != nil {
			t.Errorf("got %s, %s, %v", class, emergency, err)
		}
		if hosts, err := check.Hosts(ctx); strings.Join(hosts, " ") != "ESX1 ESX2 ESX3" || err != nil {
			t.Errorf("got %q, %v", hosts, err)
		}
		written := open(t, ticket.NewITop(s.site, nil), incident)
		if err := errors.Join(check.MachinesWritable(ctx), check.Clock(ctx, written)); err != nil {
			t.Error(err)
		}
		s.SetProfiles("Support Agent", "planwarden Changes", "Change Approver")
		if got, err := check.ApproverProfiles(ctx); !slices.Equal(got, []string{"Change Approver"}) || err != nil {
			t.Errorf("got %q, %v", got, err)
		}
		s.SetProfiles("Support Agent")
		if _, _, err := check.ChangeClasses(ctx); err == nil || check.MachinesWritable(ctx) == nil {
			t.Error("an account that may not write passes")
		}
	})
}

func TestAnAbstractClassIsExplained(t *testing.T) {
	s := newShop(t, itil)
	s.site.Changes.Class = "Change"
	if _, err := s.changes().OpenChange(t.Context(), change); !retry.IsFinal(err) ||
		!strings.Contains(err.Error(), "remove itop.changes.class") {
		t.Errorf("got %v", err)
	}
}
