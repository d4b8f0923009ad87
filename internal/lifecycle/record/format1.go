package record

import (
	"encoding/json"
	"strings"
)

// upgrader is a record whose layout has changed since format 1. The fields that are the same
// in both formats have been read when upgrade is called.
type upgrader interface {
	upgrade(tx *Tx, format1 []byte) error
}

// The kinds of obstacle in format 1 that still affect decisions. Such an obstacle keeps its stored text.
const (
	brokenInFormat1  ObstacleKind = "broken"
	foreignInFormat1 ObstacleKind = "foreign"
)

func readFormat1[T any](data []byte) (T, error) {
	var e envelope[T]
	err := json.Unmarshal(data, &e)
	return e.Record, err
}

// rootFlags are the fields that a root had in format 1, in place of a state.
type rootFlags struct {
	Path                                  string
	Busy                                  int64
	Outdated, Applied, Unsaved, Unsettled bool
}

func (r *Request) upgrade(tx *Tx, data []byte) error {
	old, err := readFormat1[struct{ Roots []rootFlags }](data)
	for i, flags := range old.Roots {
		root := r.Roots[i]
		root.Run = flags.Busy
		root.State = flags.state(tx, root)
		switch {
		case flags.Applied && flags.Unsettled:
			root.Result = Unsettled
		case flags.Applied:
			root.Result = Settled
		}
	}
	return err
}

func (f rootFlags) state(tx *Tx, root *Root) RootState {
	outdated := f.Outdated || root.Inputs == ""
	switch {
	case f.Busy != 0 && outdated:
		return RootOutdated
	case f.Busy != 0:
		return RootReserved
	case outdated:
		return RootStale
	case tx.Plan(root.Plan) == nil:
		// Format 1 had no plan jobs, so the plan is asked for again.
		return RootStale
	case f.Applied:
		return RootApplied
	}
	return RootPlanned
}

// UnsavedInFormat1 lists the roots that a request of format 1 marks as having an unsaved state.
// Format 2 keeps that on the locks. It is empty once the request has been rewritten.
func (tx *Tx) UnsavedInFormat1(ref Ref) (roots []string) {
	stored := tx.get(RequestPrefix + ref.Key())
	if FormatOf(stored) != 1 {
		return nil
	}
	old, err := readFormat1[struct{ Roots []rootFlags }](stored.Value)
	tx.fail(err)
	for _, root := range old.Roots {
		if root.Unsaved {
			roots = append(roots, root.Path)
		}
	}
	return roots
}

func (l *Lock) upgrade(tx *Tx, data []byte) error {
	old, err := readFormat1[struct {
		Holder *struct {
			Ref              Ref
			Unknown, Unsaved bool
		}
	}](data)
	if old.Holder == nil {
		return err
	}
	l.Holder = old.Holder.Ref
	l.State = LockHeld
	if len(l.Queue) > 0 && tx.Run(l.Queue[0]).Phase == Started && tx.Run(l.Queue[0]).Ref == l.Holder {
		l.State = LockApplying
	}
	if old.Holder.Unknown {
		l.State = LockUnknown
	}
	if old.Holder.Unsaved {
		// Format 1 does not say which root it was.
		l.Unsaved = []UnsavedState{{Ref: l.Holder}}
	}
	return err
}

func (r *Run) upgrade(_ *Tx, data []byte) error {
	old, err := readFormat1[struct{ Waiting string }](data)
	if old.Waiting != "" {
		r.Wait = &Wait{Kind: WaitText, Cause: old.Waiting}
	}
	return err
}

func (t *Ticket) upgrade(*Tx, []byte) error {
	t.Unattached = t.FileText != nil
	for i := range t.Log {
		if err := json.Unmarshal(t.Log[i].Text, &struct{ Marker *string }{&t.Log[i].Marker}); err != nil {
			return err
		}
	}
	return nil
}

// wantInFormat1 has text where Want has facts. The rest of its fields are those of Want.
type wantInFormat1 struct {
	Want
	Comment *struct {
		Marker, Body string
		Offer        *Offer
	}
	Chat *struct {
		To      string
		Message json.RawMessage
	} `json:"chat"`
}

func (e *Effect) upgrade(_ *Tx, data []byte) error {
	old, err := readFormat1[struct{ Want wantInFormat1 }](data)
	if err != nil {
		return err
	}
	e.Want = old.Want.Want
	switch comment, chat := old.Want.Comment, old.Want.Chat; {
	case comment != nil && comment.Offer != nil:
		// With no view, the summary waits until the request has been read again.
		e.Want.Summary = &Summary{Offer: *comment.Offer}
	case comment != nil:
		text := strings.TrimSpace(strings.TrimSuffix(comment.Body, comment.Marker))
		e.Want.Reply = &Reply{Kind: ReplyText, Text: text}
	case chat != nil:
		e.Want.Chat = &Chat{To: chat.To}
		// The message has its ID and time under the same names.
		err = json.Unmarshal(chat.Message, e.Want.Chat)
		e.Want.Chat.News = News{Text: chat.Message}
	}
	return err
}

func (r *DriftReport) upgrade(_ *Tx, data []byte) error {
	old, err := readFormat1[struct {
		Revision, Done int64
		News           json.RawMessage
	}](data)
	r.Reported = old.Revision > 0
	if old.News != nil {
		r.News = &News{Event: ChatDrift, Text: old.News}
	}
	return err
}

// DriftIssuePendingInFormat1 reports whether a drift report of format 1 had not reached its issue.
// Format 2 keeps that in the outbox.
func (tx *Tx) DriftIssuePendingInFormat1(repo Ref) bool {
	stored := tx.get(DriftReportPrefix + repo.RepoKey())
	if FormatOf(stored) != 1 {
		return false
	}
	old, err := readFormat1[struct{ Revision, Done int64 }](stored.Value)
	tx.fail(err)
	return old.Revision != old.Done
}
