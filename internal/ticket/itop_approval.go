package ticket

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

// The classes of iTop's history, and of an account's profiles. Of the built-in profiles, only Administrator may read
// them.
const (
	creationClass = "CMDBChangeOpCreate"
	editClass     = "CMDBChangeOpSetAttributeScalar"
	profileClass  = "URP_UserProfile"
)

var (
	// approvedStatuses follow an approval. A RoutineChange reaches the later ones without any.
	approvedStatuses = []string{"approved", "implemented", "monitored"}
	rejectedStatuses = []string{"rejected", "notapproved"}
)

// historyFields describe an edit of one attribute.
type historyFields struct {
	Attribute string `json:"attcode"`
	Old       string `json:"oldvalue"`
	New       string `json:"newvalue"`
	// Editor is the account that was logged in. The text "userinfo" is not used, since a REST client chooses it.
	Editor     scalar `json:"user_id"`
	EditorName string `json:"user_id_friendlyname"`
}

// accountFields describe one profile of an account.
type accountFields struct {
	Account scalar `json:"userid"`
	Profile string `json:"profile"`
}

// account is the one that planwarden logs in with.
type account struct {
	id       string
	profiles []string
}

func (r rest) account(ctx context.Context) (account, error) {
	links, err := r.get(ctx, profileClass, "SELECT "+profileClass+" WHERE userid = :current_user->id", "userid,profile")
	if err != nil {
		return account{}, err
	}
	if len(links) == 0 {
		return account{}, errors.New("the account cannot see its own profiles: " + profileRemedy)
	}
	self := account{id: string(links[0].Fields.Account)}
	for _, link := range links {
		self.profiles = append(self.profiles, link.Fields.Profile)
	}
	return self, nil
}

func (s itopChanges) ReadChange(ctx context.Context, r Receipt) (ChangeState, error) {
	change, err := s.readTicket(ctx, r, "status,start_date,end_date,approval_date")
	if refusedFor(err, "approval_date") {
		// The class has no approval, so the change stays pending until it is closed.
		change, err = s.readTicket(ctx, r, "status")
	}
	if err != nil {
		return ChangeState{}, err
	}
	status := change.Fields.State
	switch {
	case change.Key == "":
		return ChangeState{Stage: Gone}, nil
	case status == "closed":
		return ChangeState{Stage: Closed, Status: status}, nil
	case slices.Contains(rejectedStatuses, status):
		return ChangeState{Stage: Rejected, Status: status}, nil
	case !slices.Contains(approvedStatuses, status):
		return ChangeState{Stage: Pending, Status: status}, nil
	}
	state, err := s.readApproval(ctx, change)
	if err != nil {
		return ChangeState{}, changeError("read the approval of "+r.Name, err)
	}
	state.Status = status
	return state, nil
}

// readApproval checks a status against the history. The status alone proves nothing: through REST,
// every account that may write a change may also approve it, whatever its profiles say.
func (s itopChanges) readApproval(ctx context.Context, change object) (ChangeState, error) {
	self, err := s.account(ctx)
	if err != nil {
		return ChangeState{}, err
	}
	key := criteria{"objclass": change.Class, "objkey": change.Key.String()}
	edits, err := s.get(ctx, editClass, key, "attcode,oldvalue,newvalue,user_id,user_id_friendlyname")
	if err != nil {
		return ChangeState{}, err
	}
	state := judgeApproval(change.Fields.changeFields, edits, self.id, s.site.Changes.Location())
	if state.Stage != Approved {
		return state, nil
	}
	return state, s.confirmZone(ctx, change, state)
}

// lastApproval returns the index of the edit that approved a change, or -1 if none did or it was taken back.
func lastApproval(edits []object) int {
	for i, edit := range slices.Backward(edits) {
		if edit.Fields.Attribute != "status" {
			continue
		}
		if edit.Fields.New == "approved" {
			return i
		}
		if !slices.Contains(approvedStatuses, edit.Fields.New) {
			break
		}
	}
	return -1
}

// judgeApproval decides what a change with an approved status allows. Its edits come oldest first.
func judgeApproval(change changeFields, edits []object, selfID string, zone *time.Location) ChangeState {
	pending := func(reason string) ChangeState { return ChangeState{Stage: Pending, Reason: reason} }
	const startAgain = " Close the change, and open a new one."
	at := lastApproval(edits)
	if at < 0 || change.ApprovalDate == "" {
		return pending("iTop's history shows no approval of the change." + startAgain)
	}
	approval := edits[at].Fields.historyFields
	switch string(approval.Editor) {
	case selfID:
		return pending("planwarden's own account approved the change, which does not count." + startAgain)
	case noLink, "":
		return pending("The change was not approved by an iTop user, so the approval does not count." + startAgain)
	}
	approver := cmp.Or(markdown.Line(approval.EditorName), "the approver")

	planned := readPeriod(change.Start, change.End, zone)
	if planned.empty() {
		return pending(fmt.Sprintf("The change needs a start date, and an end date after it. "+
			"Ask %s to set them in iTop.", approver))
	}
	start, end := approvedDates(change, edits[at:], approval.Editor)
	allowed := planned.within(readPeriod(start, end, zone))
	moved := fmt.Sprintf("The dates of the change were moved after its approval, and only the approved time counts. "+
		"To approve other dates, %s must change one of them in iTop.", approver)
	if allowed.empty() {
		return pending(moved)
	}
	state := ChangeState{Stage: Approved, Start: allowed.start, End: allowed.end, Approver: approver}
	if allowed != planned {
		state.Reason = moved
	}
	return state
}

// approvedDates returns the dates as they were when the approver approved the change, or last edited a date.
// It undoes what others did since, because iTop lets them move an approved change and asks nobody.
func approvedDates(change changeFields, sinceApproval []object, approver scalar) (start, end string) {
	dates := map[string]string{"start_date": change.Start, "end_date": change.End}
	for _, edit := range slices.Backward(sinceApproval) {
		if _, isDate := dates[edit.Fields.Attribute]; !isDate {
			continue
		}
		if edit.Fields.Editor == approver {
			break
		}
		dates[edit.Fields.Attribute] = edit.Fields.Old
	}
	return dates["start_date"], dates["end_date"]
}
