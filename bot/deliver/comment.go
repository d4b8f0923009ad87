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

// maxApprovalsAge is how old the list of approvals may be when a new plan is shown. An older list is read again.
const maxApprovalsAge = 250 * time.Millisecond

func (t *try) reply(text string) sender {
	return t.plain(func(ctx context.Context) error { return t.putComment(ctx, text, nil) })
}

func (t *try) summary(tx *lifecycle.Tx, want *record.Summary) sender {
	summarizer := t.summarizer(tx)
	if summarizer.Digest() != want.View {
		return t.plain(func(context.Context) error { return errStaleView })
	}
	text := summarizer.Comment(t.Forge.Dialect().BodyLimit())
	return func(ctx context.Context) error {
		showing, failure := t.putSummary(ctx, text, want.Offer)
		return t.settle(t.task.RetryNotFound(failure), func(result outbox.Result) error {
			if failure == nil && showing != nil {
				return outbox.SettleSummary(ctx, t.Scope.Scope, t.Delivery, *showing)
			}
			return outbox.Settle(ctx, t.Scope.Scope, t.Delivery, result)
		})
	}
}

// putSummary writes the summary comment. It returns the record of when its plans were first shown, or nil if the
// comment already showed the same plans.
func (t *try) putSummary(ctx context.Context, text string, offer record.Offer) (showing *record.Showing, err error) {
	if err := t.confirmLastWrite(ctx); err != nil {
		return nil, err
	}
	if !t.request.IsShown(offer) {
		earlier := t.Effect.Earlier
		if earlier == nil || time.Since(earlier.At) > maxApprovalsAge {
			if earlier, err = t.EarlierApprovals(ctx, &t.request); err != nil {
				return nil, err
			}
		}
		showing = &record.Showing{Offer: offer, Earlier: earlier.IDs}
	}
	return showing, t.putComment(ctx, text, showing)
}

// confirmLastWrite handles an earlier write of the summary whose answer was lost. It reads the comment to find out
// whether that write succeeded, since users may then have seen its plans.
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

// putComment creates or edits planwarden's comment so that it has the text. If showing is not nil, it sets showing.At.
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

// write edits planwarden's comment, or creates it. Before it retries a create it searches for the comment, since the
// first attempt may have succeeded although its answer was lost.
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
		// Someone deleted the summary. The next attempt creates it again, and its plans count as newly shown.
		return forge.Comment{}, cmp.Or(outbox.NoteSummaryDeleted(ctx, t.Scope.Scope), errStaleView)
	}
	return t.Forge.CreateComment(ctx, request, body)
}

// findComment returns planwarden's comment, or a zero Comment. It checks the marker as well as the author, since a user
// may share planwarden's account.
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
