package deliver

import (
	"context"
	"fmt"
	"strings"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/rules/cause"
)

// lines updates planwarden's comments on the lines of the diff. It calls the forge only if they may be out of date.
func (t *try) lines(v view.View) sender {
	roots, known := v.LineFindings()
	return t.plain(func(ctx context.Context) error {
		if !known {
			return nil // This effect is queued again once the plans exist.
		}
		comments, err := t.lineComments(ctx, roots)
		if err != nil || len(comments) == 0 && !t.Effect.Sent {
			return err
		}
		facts := []string{"lines"}
		for _, c := range comments {
			facts = append(facts, t.request.Facts.Head, fmt.Sprint(c.Position), c.Body)
		}
		hash := hashing.Sum(facts...)
		if t.Effect.Writing == "" && hash == t.Effect.Receipt.TextHash {
			return nil
		}
		if err := outbox.BeginWrite(ctx, t.Scope.Scope, t.Name, hash, nil); err != nil {
			return err
		}
		t.Effect.Receipt.TextHash = hash
		return forge.SyncLineComments(ctx, t.Forge, t.request.Facts, comments, report.RetiredLineComment)
	})
}

func (t *try) lineComments(ctx context.Context, roots []cause.Root) ([]forge.LineComment, error) {
	if len(roots) == 0 {
		return nil, nil
	}
	causes, err := t.Code.Causes(ctx, t.request.Source, t.request.Facts.Target, roots)
	for i, c := range causes {
		if c.Edit == nil {
			continue
		}
		if code := strings.Join(c.Edit.New, "\n"); t.Hide(code) != code {
			causes[i].Edit = nil // It would quote one of the service's secrets.
		}
	}
	return report.LineComments(causes, t.Forge.Dialect()), err
}
