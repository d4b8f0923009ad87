package bot

import (
	"context"
	"fmt"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// mergeAfterApply wants the merge of a head once all of it is applied.
func (c change) mergeAfterApply(view message.View) {
	if head := c.request.Facts.Head; c.repo.MergeAfterApply && view.Complete() {
		c.want(fmt.Sprint("merge:", view.Last.ID), record.Want{Merge: head, After: []string{statusesEffect(head)}})
	}
}

func (s *scope) deliverMerge(ctx context.Context, d *delivery, head string) error {
	complete, err := read(ctx, s, func(c change) bool { return c.view().Complete() })
	switch {
	case err != nil:
		return err
	case !complete || d.request.Facts.Head != head:
		// It is wanted anew once the request is complete again.
		d.then = func(c change) {
			c.tx.Effect(d.key).Want.After = nil
			c.mergeAfterApply(c.view())
		}
		return nil
	case d.held:
		return errHeld
	}
	d.then = func(c change) { c.tx.Wake(requestQueue, c.ref.Key()) }
	return s.forge.Merge(ctx, d.request.Facts)
}
