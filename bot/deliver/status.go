package deliver

import (
	"cmp"
	"context"
	"fmt"
	"maps"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/outbox"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/lifecycle/view"
	"github.com/planwarden/planwarden/internal/report/message"
)

var statusNames = []string{view.ApplyStatusName, view.PlanStatusName}

func (t *try) statuses(tx *lifecycle.Tx, want *record.Statuses) sender {
	receipt := &t.Effect.Receipt
	receipt.Statuses = maps.Clone(receipt.Statuses)
	if receipt.Statuses == nil {
		receipt.Statuses = map[string]forge.Status{}
	}
	if t.Effect.Writing != "" {
		// An earlier attempt was interrupted, so the commit's statuses are unknown. These placeholders differ from
		// every real status, so all statuses are set again.
		for _, name := range statusNames {
			receipt.Statuses[name] = forge.Status{
				Name: name, State: forge.Pending, Pipeline: receipt.Statuses[name].Pipeline,
			}
		}
	}

	request := t.request.Facts
	if request.Head != want.Commit {
		request.Head = want.Commit
		request.Pipeline = 0
	}
	if t.request.Facts.Head != want.Commit || t.request.Closed() {
		return t.plain(func(ctx context.Context) error { return t.setStatuses(ctx, request, t.abandoned()) })
	}
	summarizer := t.summarizer(tx)
	if summarizer.Digest() != want.View {
		return t.plain(func(context.Context) error { return errStaleView })
	}
	list := summarizer.Statuses()
	return t.plain(func(ctx context.Context) error { return t.putStatuses(ctx, request, list) })
}

// abandoned returns a final status for each status that is still pending.
func (t *try) abandoned() (list []forge.Status) {
	for _, name := range statusNames {
		if status := t.Effect.Receipt.Statuses[name]; status.State == forge.Pending {
			status.State = forge.Abandoned
			status.Description = message.AbandonedStatus
			list = append(list, status)
		}
	}
	return list
}

// putStatuses sets the statuses that differ from those on the commit. Pending statuses go first, so that the commit is
// never green in between. A final status waits until its comment is posted.
func (t *try) putStatuses(ctx context.Context, request forge.Request, list []forge.Status) error {
	var pending, final []forge.Status
	for _, status := range list {
		last := t.Effect.Receipt.Statuses[status.Name]
		same := last.State == status.State && last.Description == status.Description
		onPipeline := request.Pipeline == 0 || last.Pipeline == request.Pipeline
		threadResolved := request.NoOpenThread && status.Name == forge.GateStatus && status.State != forge.Success
		switch {
		case same && onPipeline && !threadResolved:
		case status.State == forge.Pending:
			pending = append(pending, status)
		default:
			final = append(final, status)
		}
	}
	if !t.Behind || len(final) == 0 {
		return t.setStatuses(ctx, request, append(pending, final...))
	}
	return cmp.Or(t.setStatuses(ctx, request, pending), errPostponed)
}

func (t *try) setStatuses(ctx context.Context, request forge.Request, list []forge.Status) (err error) {
	if len(list) == 0 {
		return nil
	}
	if err := outbox.BeginWrite(ctx, t.Scope.Scope, t.Name, record.UnknownText, nil); err != nil {
		return err
	}
	set := t.Effect.Receipt.Statuses
	for _, status := range list {
		status.Pipeline = 0
		if last := set[status.Name]; last.State == forge.Pending || request.Pipeline == 0 {
			status.Pipeline = last.Pipeline
		}
		if status.Pipeline, err = t.Forge.SetStatus(ctx, request, status); err != nil {
			return fmt.Errorf("%s: %w", status.Name, err)
		}
		set[status.Name] = status
	}
	return nil
}
