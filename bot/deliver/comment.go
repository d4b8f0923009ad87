package deliver

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// freshLook is how old a look at the approvals may be when a new plan is shown.
const freshLook = 250 * time.Millisecond

func (t *try) reply(text string) sender {
	return t.plain(func(ctx context.Context) error { return t.putComment(ctx, text, nil) })
}

func (t *try) summary(tx *lifecycle.Tx, want *record.Summary) sender {
	standing := t.standing(tx)
	if standing.Digest() != want.View {
		return t.plain(func(context.Context) error { return errStaleView })
	}
	text := standing.Comment(t.Forge.Dialect().BodyLimit())
	return func(ctx context.Context) error {
		showing, failure := t.putSummary(ctx, text, want.Offer)
		return t.settle(t.task.Doubt(failure), func(result outbox.Result) error {
			if failure == nil && showing != nil {
				return outbox.SettleSummary(ctx, t.Scope.Scope, t.Delivery, *showing)
			}
			return outbox.Settle(ctx, t.Scope.Scope, t.Delivery, result)
		})
	}
}

// putSummary writes the summary. It returns the showing, unless the same plans were on show already.
func (t *try) putSummary(ctx context.Context, text string, offer record.Offer) (showing *record.Showing, err error) {
	if err := t.confirmLastWrite(ctx); err != nil {
		return nil, err
	}
	if !t.request.IsShown(offer) {
		earlier := t.Effect.Earlier
		if earlier == nil || time.Since(earlier.At) > freshLook {
			if earlier, err = t.EarlierApprovals(ctx, &t.request); err != nil {
				return nil, err
			}
		}
		showing = &record.Showing{Offer: offer, Earlier: earlier.IDs}
	}
	return showing, t.putComment(ctx, text, showing)
}

// confirmLastWrite finds out whether people have been shown plans in a summary for which the forge's answer was lost.
func (t *try) confirmLastWrite(ctx context.Context) error {
	showing := t.Effect.Unconfirmed
	if showing == nil {
		return nil
	}
	comment, err := t.findComment(ctx)
	if err != nil {
		return err
	}
	if comment.ID != 0 && record.BodyHash(comment.Body) == t.Effect.Writing {
		showing.At = lastChange(comment)
		t.request.Show(*showing)
	}
	return outbox.Confirm(ctx, t.Scope.Scope, showing.At)
}

func lastChange(comment forge.Comment) time.Time {
	if comment.Updated.After(comment.Created) {
		return comment.Updated
	}
	return comment.Created
}

// putComment makes our comment say a text, and sets the time of the showing unless that is nil.
func (t *try) putComment(ctx context.Context, text string, showing *record.Showing) error {
	body := markdown.Cut(strings.TrimSpace(text), t.Forge.Dialect().BodyLimit()) + "\n\n" + forge.Marker(t.Name)
	hash, receipt := record.BodyHash(body), t.Effect.Receipt
	if showing == nil && t.Effect.Writing == "" && (hash == receipt.TextHash || hash == receipt.BodyHash) {
		return nil
	}
	if err := outbox.BeginWrite(ctx, t.Scope.Scope, t.Name, hash, showing); err != nil {
		return err
	}
	comment, err := t.write(ctx, body)
	if err != nil {
		return err
	}
	t.Effect.Receipt = record.Receipt{
		CommentID: comment.ID, URL: comment.URL, TextHash: hash, BodyHash: record.BodyHash(comment.Body),
	}
	if showing != nil {
		showing.At = lastChange(comment)
	}
	return nil
}

// write edits our comment or else creates it. It looks before it creates
// a second time, since the first may have got through although its answer did not.
func (t *try) write(ctx context.Context, body string) (forge.Comment, error) {
	request := t.request.Facts
	if id := t.Effect.Receipt.CommentID; id != 0 {
		if comment, err := t.Forge.EditComment(ctx, request, id, body); !errors.Is(err, forge.ErrNotFound) {
			return comment, err
		}
	}
	if t.Effect.Sent {
		found, err := t.findComment(ctx)
		if err != nil {
			return found, err
		}
		if found.ID != 0 {
			return t.Forge.EditComment(ctx, request, found.ID, body)
		}
	}
	if t.Name == record.SummaryEffect && t.Effect.Receipt.CommentID != 0 && t.request.HasShown() {
		// The next try writes it as a new showing.
		return forge.Comment{}, cmp.Or(outbox.NoteSummaryDeleted(ctx, t.Scope.Scope), errStaleView)
	}
	return t.Forge.CreateComment(ctx, request, body)
}

// findComment returns ours, or a zero one. It goes by author and marker, since a lone user may share our account.
func (t *try) findComment(ctx context.Context) (forge.Comment, error) {
	self, err := t.Forge.Self(ctx)
	if err != nil {
		return forge.Comment{}, err
	}
	comments, err := t.Forge.Comments(ctx, t.request.Facts)
	for _, comment := range comments {
		if comment.Author.ID == self.ID && comment.Marked(forge.Marker(t.Name)) {
			return comment, nil
		}
	}
	return forge.Comment{}, err
}
