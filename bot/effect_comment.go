package bot

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

const summaryEffect = "summary"

func replyEffect(comment int64) string { return fmt.Sprint("reply:", comment) }

func bodyHash(body string) string {
	return hashing.Sum(forge.Normalized(body))
}

// signed returns a comment of ours, which is edited in place when name comes again.
func signed(name, body string) record.Want {
	return record.Want{Comment: &record.Comment{Marker: forge.Marker(name), Body: body + "\n\n" + forge.Marker(name)}}
}

// comment is signed, cut to what the forge takes.
func (c change) comment(name, body string) record.Want {
	return signed(name, markdown.Cut(strings.TrimSpace(body), c.forge.Dialect().BodyLimit()))
}

// say wants the one comment with a name.
func (c change) say(name, body string) { c.want(name, c.comment(name, body)) }

// reply wants the one answer to a command.
func (c change) reply(comment int64, body string) { c.say(replyEffect(comment), body) }

// freshLook is how old a look at the approvals may be when a new plan is shown.
const freshLook = 250 * time.Millisecond

// earlierApprovals lists the approvals that were given before anyone could read
// the next summary. A forge whose clock is finer than seconds tells that by itself.
func (s *scope) earlierApprovals(ctx context.Context, r *record.Request) (*record.Approvals, error) {
	earlier := &record.Approvals{}
	if n := len(r.Showings); s.repo.Approvals > 0 && n > 0 && r.Showings[n-1].At.Nanosecond() == 0 {
		approvals, err := s.forge.Approvals(ctx, r.Facts)
		if err != nil {
			return nil, err
		}
		for _, approval := range approvals {
			earlier.IDs = append(earlier.IDs, approval.ID)
		}
		earlier.At = time.Now()
	}
	return earlier, nil
}

func (s *scope) deliverComment(ctx context.Context, d *delivery, want *record.Comment) error {
	fresh := want.Offer != nil && !d.request.IsShown(*want.Offer)
	earlier := d.effect.Earlier
	if fresh && (earlier == nil || time.Since(earlier.At) > freshLook) {
		var err error
		if earlier, err = s.earlierApprovals(ctx, &d.request); err != nil {
			return err
		}
	}
	comment, err := s.putComment(ctx, d, want)
	if err != nil {
		return err
	}
	d.effect.Receipt = record.Receipt{CommentID: comment.ID, URL: comment.URL, BodyHash: bodyHash(comment.Body)}
	if fresh {
		showing := record.Showing{Offer: *want.Offer, At: comment.Created, Earlier: earlier.IDs}
		if comment.Updated.After(showing.At) {
			showing.At = comment.Updated
		}
		d.then = func(c change) { c.request.Show(showing) }
	}
	return nil
}

// putComment edits our comment or else creates it. It looks before it creates
// a second time, since the first may have got through although its answer did not.
func (s *scope) putComment(ctx context.Context, d *delivery, want *record.Comment) (forge.Comment, error) {
	request := d.request.Facts
	if id := d.effect.Receipt.CommentID; id != 0 {
		if comment, err := s.forge.EditComment(ctx, request, id, want.Body); !errors.Is(err, forge.ErrNotFound) {
			return comment, err
		}
	}
	if d.effect.Sent {
		id, err := s.findComment(ctx, request, want.Marker)
		if err != nil {
			return forge.Comment{}, err
		} else if id != 0 {
			return s.forge.EditComment(ctx, request, id, want.Body)
		}
	} else if err := s.update(ctx, func(tx *record.Tx) error { tx.Effect(d.key).Sent = true; return nil }); err != nil {
		return forge.Comment{}, err
	}
	return s.forge.CreateComment(ctx, request, want.Body)
}

// findComment knows ours by author and marker, since a lone user may share our account.
func (s *scope) findComment(ctx context.Context, request forge.Request, marker string) (id int64, err error) {
	self, err := s.forge.Self(ctx)
	if err != nil {
		return 0, err
	}
	comments, err := s.forge.Comments(ctx, request)
	for _, comment := range comments {
		if comment.Author.ID == self.ID && comment.Marked(marker) {
			return comment.ID, nil
		}
	}
	return 0, err
}
