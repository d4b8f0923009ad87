package bot

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/report/message"
)

// Once the forge has denied a holder for holderMissing, its holds end. Those
// that a merge would not end either last until holderLost.
const holderMissing, holderLost = 5 * time.Minute, 24 * time.Hour

// hold keeps other requests from applying until this one is merged, closed or
// released. A group is held only while an apply in it may still run.
func (c change) hold(locks []string, unknown bool) {
	facts := c.request.Facts
	for _, name := range locks {
		lock, held := c.tx.Lock(name), unknown || !record.IsGroupLock(name)
		lock.Holder = nil
		if held {
			lock.Holder = &record.Holder{Ref: c.ref, Name: message.Name(facts, c.forge.Dialect()), URL: facts.URL, Unknown: unknown}
		}
		c.request.Holds = setMember(c.request.Holds, name, held)
		c.outdateOthers(name)
	}
}

// noteUnsaved has the request's holds last for as long as one of its states is
// unsaved: until that is pushed, everyone's plans would do its work again.
func (c change) noteUnsaved() {
	unsaved := slices.ContainsFunc(c.request.Roots, func(root *record.Root) bool { return root.Unsaved })
	for _, name := range c.request.Holds {
		if holder := c.tx.Lock(name).Holder; holder != nil && holder.Ref == c.ref {
			holder.Unsaved = unsaved
		}
	}
}

// releaseEnded ends the holds of a request that is over. Only by force does it end
// those of an apply that may still run, or whose state is unsaved.
func (c change) releaseEnded(force bool) {
	holds := slices.DeleteFunc(slices.Clone(c.request.Holds), func(name string) bool {
		holder := c.tx.Lock(name).Holder
		return holder != nil && holder.Unsaved && !force
	})
	if c.endHolds(holds, force) {
		c.audit(forge.User{}, 0, record.EventRelease, string(c.request.Facts.State))
	}
}

// endHolds reports whether the request held any of the locks. Only by force does
// it end a hold whose apply may still run.
func (c change) endHolds(locks []string, force bool) (released bool) {
	for _, name := range locks {
		lock := c.tx.Lock(name)
		if ours := lock.Holder != nil && lock.Holder.Ref == c.ref; ours {
			if lock.Holder.Unknown && !force {
				continue
			}
			lock.Holder, released = nil, true
			c.outdateOthers(name)
		}
		c.request.Holds = setMember(c.request.Holds, name, false)
	}
	return released
}

// holders lists the other requests that hold one of this request's roots.
func (c change) holders() (refs []record.Ref) {
	for _, root := range c.roots() {
		if root.Holder != nil && root.Holder.Ref != c.ref {
			refs = setMember(refs, root.Holder.Ref, true)
		}
	}
	return refs
}

// wakeHolders has each holder read again, in case the news of its end was lost.
func (c change) wakeHolders() {
	for _, ref := range c.holders() {
		c.tx.Wake(requestQueue, ref.Key())
	}
}

// checkHolders asks the forge about each holder, and ends the holds of those that are over.
func (s *scope) checkHolders(ctx context.Context) error {
	refs, err := read(ctx, s, change.holders)
	for _, ref := range refs {
		err = errors.Join(err, s.checkHolder(ctx, ref))
	}
	return err
}

func (s *scope) checkHolder(ctx context.Context, ref record.Ref) error {
	var request forge.Request
	holder, err := s.scope(ctx, ref)
	if err == nil {
		request, err = holder.askRequest(ctx)
	}
	switch {
	case err == nil && request.State == forge.Open:
		return holder.commit(ctx, func(c change) error { c.request.Missing = time.Time{}; return nil })
	case err == nil:
		return holder.reconcile(ctx, reading{report: true})
	case !errors.Is(err, forge.ErrNotFound) && !errors.Is(err, errUnserved):
		return fmt.Errorf("asking about the holder %s: %w", ref.Key(), err)
	}
	// If that lasts, nobody can merge, close or release it any more.
	return s.offline(ref).commit(ctx, func(c change) error {
		if c.request.Missing.IsZero() {
			c.request.Missing = time.Now()
		}
		if missing := time.Since(c.request.Missing); missing > holderMissing && !c.applyRunning() {
			c.releaseEnded(missing > holderLost)
		}
		return nil
	})
}
