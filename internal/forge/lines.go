package forge

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/retry"
)

// LineMarker is the last line of each of our comments on a diff.
var LineMarker = Marker("line")

// Annotator keeps comments on the lines of a request's diff.
type Annotator interface {
	// LineThreads lists the threads that the token's user started with LineMarker, oldest first.
	LineThreads(ctx context.Context, request Request) ([]LineThread, error)
	// CreateLineComment starts a thread on the diff of request.Head.
	CreateLineComment(ctx context.Context, request Request, comment LineComment) error
	// EditLineComment replaces the text of a thread's first comment.
	EditLineComment(ctx context.Context, request Request, thread LineThread, body string) error
	// DeleteLineThread deletes a thread that has no replies.
	DeleteLineThread(ctx context.Context, request Request, thread LineThread) error
	// ReleaseLineThread withdraws our part of a thread that has replies, so that only the replies can block the
	// merge.
	ReleaseLineThread(ctx context.Context, request Request, thread LineThread) error
}

// Position is some lines of a request's diff.
type Position struct {
	// Path is the file's path in the head or, if the request deletes the file, in the base.
	Path string
	// Removed is true if the line numbers refer to the base instead of the head.
	Removed bool
	// First differs from Last only for a suggestion on GitHub.
	First, Last int
}

// LineComment is a comment on a line that a request adds or removes.
type LineComment struct {
	Position
	// OldPath differs from Path in a renamed file.
	OldPath string
	// Code is the text of the line. It is never sent.
	Code string
	Body string
}

// LineThread is a thread that one of our line comments starts.
type LineThread struct {
	// ID identifies our comment. Thread identifies the whole thread on the forge.
	ID     int64
	Thread string
	// Position is where the forge shows it now. It is zero for a thread that is outdated.
	Position
	// Code is the line's text when the comment was made. It is set by a forge that does not mark outdated threads.
	Code    string
	Body    string
	Replied bool
}

func (t LineThread) isAt(c LineComment) bool {
	return t.Position == c.Position && (t.Code == "" || strings.TrimSpace(t.Code) == strings.TrimSpace(c.Code))
}

// SyncLineComments makes our comments on a request's diff match wanted. It reads before it writes, so repeating it
// creates no duplicates. A thread that is no longer wanted is deleted or, if it has replies, its text is replaced
// with retired. If the forge refuses one comment, the others are still written.
func SyncLineComments(ctx context.Context, f Annotator, r Request, wanted []LineComment, retired string) error {
	threads, err := f.LineThreads(ctx, r)
	if err != nil {
		return err
	}
	missing := slices.Clone(wanted)
	for i := range missing {
		missing[i].Body += "\n\n" + LineMarker
	}
	for _, thread := range threads {
		switch i := slices.IndexFunc(missing, thread.isAt); {
		case i >= 0:
			if Normalized(thread.Body) != Normalized(missing[i].Body) {
				err = f.EditLineComment(ctx, r, thread, missing[i].Body)
			}
			if err == nil {
				missing = slices.Delete(missing, i, i+1)
			}
		case thread.Replied:
			// The edit comes last, because it removes the marker by which a retry finds the thread.
			err = f.ReleaseLineThread(ctx, r, thread)
			if err == nil {
				err = f.EditLineComment(ctx, r, thread, retired+"\n\n"+Marker("line-retired"))
			}
		default:
			err = f.DeleteLineThread(ctx, r, thread)
		}
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		err = nil
	}
	var refusal error
	for _, comment := range missing {
		switch err := f.CreateLineComment(ctx, r, comment); {
		case retry.IsFinal(err):
			refusal = err
		case err != nil:
			return err
		}
	}
	return refusal
}
