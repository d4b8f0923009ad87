package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// changeClass is the simple model's only class, and the parent of the ITIL model's classes.
	changeClass = "Change"
	// impactLimit is the size of the field "impact".
	impactLimit   = 255
	maxLinkedCIs  = 100
	changesRemedy = "check itop.org and itop.changes against the site's data model, and that it has change management"
	profileRemedy = `check the login under itop, that the account has the profile "planwarden Changes" ` +
		"(docs/changes.md says how to add it), and that the site is not read-only"
)

type itopChanges struct{ itop }

// changeFields are the attributes that are read of a change.
type changeFields struct {
	Start        string `json:"start_date"`
	End          string `json:"end_date"`
	ApprovalDate string `json:"approval_date"`
	LastUpdate   string `json:"last_update"`
}

// changeModel is how a site files changes, with the defaults filled in.
type changeModel struct {
	itil                  bool
	class, emergencyClass string
}

// model tells iTop's two models apart by a field that only the ITIL one has.
func (s itopChanges) model(ctx context.Context) (changeModel, error) {
	settings := s.site.Changes
	_, err := s.get(ctx, changeClass, noObject, "fallback")
	if refusedFor(err, "fallback") {
		class := cmp.Or(settings.Class, changeClass)
		return changeModel{class: class, emergencyClass: cmp.Or(settings.EmergencyClass, class)}, nil
	}
	if err != nil {
		return changeModel{}, err
	}
	// iTop answers the creation of an abstract class with HTTP 500, which would be retried without end.
	for _, class := range []string{changeClass, "ApprovedChange"} {
		if class == settings.Class || class == settings.EmergencyClass {
			return changeModel{}, retry.Final(fmt.Errorf("in the site's ITIL model, the class %s is abstract: "+
				"remove itop.changes.class and emergency_class, or name a subclass", class))
		}
	}
	return changeModel{
		itil:           true,
		class:          cmp.Or(settings.Class, "NormalChange"),
		emergencyClass: cmp.Or(settings.EmergencyClass, "EmergencyChange"),
	}, nil
}

// changeError wraps err with the action that failed, and with the remedy for change tickets.
func changeError(action string, err error) error {
	err = withRemedy(withRemedy(err, codeUnauthorized, profileRemedy), codeInvalid, changesRemedy)
	return fmt.Errorf("%s in iTop: %w", action, err)
}

func (s itopChanges) OpenChange(ctx context.Context, c Change) (Receipt, error) {
	t := c.ticket()
	if err := t.check(); err != nil {
		return Receipt{}, err
	}
	model, err := s.model(ctx)
	if err != nil {
		return Receipt{}, changeError("look for the change", err)
	}
	class := model.class
	if c.Emergency {
		class = model.emergencyClass
		if class == model.class && !strings.Contains(strings.ToLower(t.Title), "emergency") {
			t.Title = "Emergency: " + t.Title
		}
	}
	found, err := s.findOwn(ctx, class, t.tag())
	if err != nil {
		return Receipt{}, changeError("look for the change", err)
	}
	if found.Key != "" {
		return s.receiptOf(t, found), nil
	}
	optional, err := s.optionalFields(ctx, c.Guests)
	if err != nil {
		return Receipt{}, changeError("look for the change's machines", err)
	}
	required := s.requiredFields(model, c, t)
	created, refused, err := s.createLeniently(ctx, class, required, optional, "id,ref,last_update")
	if err != nil {
		return Receipt{}, changeError("create the change", err)
	}
	receipt := s.receiptOf(t, created)
	if refused != "" {
		receipt.Warning = "The change lacks itop.changes.fields and its links to machines, " +
			"since iTop refused a field: " +
			refused
	}
	if err := checkClock(created.Fields.LastUpdate, s.site.Changes.Location()); err != nil {
		warning := "Nothing can be applied under this change yet, because " + err.Error() + "."
		receipt.Warning = strings.TrimSpace(warning + " " + receipt.Warning)
	}
	return receipt, nil
}

// ticket returns what a change's title and description are made of.
func (c Change) ticket() Ticket {
	sections := []Section{{Heading: "Impact", Text: c.Impact}, {Heading: "Fallback plan", Text: c.Fallback}}
	sections = slices.DeleteFunc(sections, func(section Section) bool { return section.Text == "" })
	return Ticket{Marker: c.Marker, Title: c.Title, Sections: append(sections, c.Sections...), Link: c.Link}
}

// findOwn returns the oldest change that has the tag and that planwarden's account created, or an object without a Key.
// The creator matters: anyone can put the tag in the title of a change that was approved for something else.
func (s itopChanges) findOwn(ctx context.Context, class, tag string) (object, error) {
	query := fmt.Sprintf("SELECT %s WHERE title LIKE '%%%s%%' AND org_name = %s", class, tag, literal(s.site.Org))
	tagged, err := s.get(ctx, class, query, "id,ref")
	if err != nil || len(tagged) == 0 {
		return object{}, err
	}
	self, err := s.account(ctx)
	if err != nil {
		return object{}, err
	}
	for _, change := range tagged {
		key := criteria{"objclass": change.Class, "objkey": change.Key.String(), "user_id": self.id}
		created, err := s.get(ctx, creationClass, key, "id")
		if err != nil || len(created) > 0 {
			return change, err
		}
	}
	return object{}, nil
}

func (s itopChanges) requiredFields(model changeModel, c Change, t Ticket) map[string]any {
	fields := map[string]any{
		"org_id":      map[string]string{"name": s.site.Org},
		"title":       t.taggedTitle(),
		"description": fit(t, bodyLimit, renderHTML),
		"outage":      "no",
	}
	if c.Outage {
		fields["outage"] = "yes"
	}
	fallback := cutProse(markdown.Clean(c.Fallback), entryLimit)
	if model.itil {
		fields["impact"] = markdown.Cut(markdown.Line(c.Impact), impactLimit)
		fields["fallback"] = fallback
	} else {
		fields["fallback_plan"] = fallback
	}
	// iTop turns Unix time into its own zone, whatever itop.changes.time_zone says.
	for name, date := range map[string]time.Time{"start_date": c.Start, "end_date": c.End} {
		if !date.IsZero() {
			fields[name] = date.Unix()
		}
	}
	return fields
}

// optionalFields returns the configured fields, and the links to the guests whose name only one machine has.
func (s itopChanges) optionalFields(ctx context.Context, guests []string) (map[string]any, error) {
	fields := map[string]any{}
	for name, value := range s.site.Changes.Fields {
		fields[name] = value
	}
	machines, err := s.machinesNamed(ctx, guests[:min(len(guests), maxLinkedCIs)]...)
	if err != nil && !refusedFor(err, machineClass) {
		return nil, err
	}
	machines = slices.DeleteFunc(machines, isObsolete)
	named := map[string]int{}
	for _, machine := range machines {
		named[strings.ToLower(machine.Fields.Name)]++
	}
	var links []map[string]any
	for _, machine := range machines {
		if named[strings.ToLower(machine.Fields.Name)] == 1 {
			links = append(links, map[string]any{"functionalci_id": machine.Key, "impact_code": "manual"})
		}
	}
	if links != nil {
		fields["functionalcis_list"] = links
	}
	return fields, nil
}

func (s itopChanges) AdvanceChange(ctx context.Context, r Receipt, to Progress) (string, error) {
	change, err := s.readTicket(ctx, r, "status")
	if err != nil {
		return "", err
	}
	if change.Key == "" {
		return r.Name + " is no longer in iTop.", nil
	}
	status := change.Fields.State
	if status == "closed" {
		return "", nil
	}
	if !slices.Contains(approvedStatuses, status) {
		return fmt.Sprintf("%s is not approved: its status is %q. Someone must take it through its steps in iTop, "+
			"and close it.", r.Name, status), nil
	}
	model, err := s.model(ctx)
	if err != nil {
		return "", changeError("read "+r.Name, err)
	}
	var stimuli []string
	if model.itil && status == "approved" {
		stimuli = append(stimuli, "ev_implement")
	}
	if to == Finished {
		stimuli = append(stimuli, "ev_finish")
	}
	for _, stimulus := range stimuli {
		_, err := s.call(ctx, operation{
			Operation: "core/apply_stimulus", Class: r.Class, Key: json.Number(r.ID), Stimulus: stimulus,
			Comment: author, Fields: map[string]any{}, OutputFields: "id",
		})
		if refusedFor(err, "") {
			return fmt.Sprintf("Someone must move %s to its next status by hand. iTop refused the step %s: %s",
				r.Name, stimulus, deniedReason(err)), nil
		}
		if err != nil {
			return "", changeError("change the status of "+r.Name, err)
		}
	}
	return "", nil
}

func (s itopChanges) TieIncident(ctx context.Context, incident, change Receipt) (string, error) {
	if err := s.checkSite(change); err != nil {
		return "", err
	}
	notTied := incident.Name + " is not linked to " + change.Name
	found, err := s.readTicket(ctx, incident, "parent_change_id")
	if err == nil {
		switch parent := string(found.Fields.ParentChange); {
		case found.Key == "":
			return notTied + ", since it is no longer in iTop.", nil
		case parent == change.ID:
			return "", nil
		case parent != noLink:
			return notTied + ", since it has another parent change.", nil
		}
		err = s.update(ctx, incident.Class, incident.ID, map[string]any{"parent_change_id": json.Number(change.ID)})
	}
	if refusedFor(err, "") {
		return notTied + ", since iTop refused: " + deniedReason(err), nil
	}
	if err != nil {
		return "", fmt.Errorf("link %s to %s in iTop: %w", incident.Name, change.Name, err)
	}
	return "", nil
}
