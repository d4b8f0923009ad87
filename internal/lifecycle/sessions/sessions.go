// Package sessions remembers which dashboard sessions were signed out, until their cookies expire.
//
// Signing in writes nothing, so that people can reach the dashboard while the store takes no writes.
package sessions

import (
	"context"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

const (
	// clockMargin keeps a record past its cookie's end, for a replica whose clock is behind.
	clockMargin = time.Hour
	// expiryBatch is how many expired records one sign-out deletes.
	expiryBatch = 100
)

// Register is the list of sign-outs that all replicas share.
type Register struct{ Service *lifecycle.Service }

// SignOut ends a session, and deletes the records of sessions that have expired.
func (r Register) SignOut(ctx context.Context, session record.Session) error {
	span := store.Span{Prefix: record.SignOutPrefix, Limit: expiryBatch}
	oldest, err := record.List[record.Session](ctx, r.Service.Store, span)
	if err != nil {
		return err
	}
	// A sign-out depends on no other record, so it is safe in a store that has lost records.
	return r.Service.UpdateUnguarded(ctx, func(tx *record.Tx) error {
		for _, listed := range oldest {
			if r.Service.Now().Sub(listed.Record.Ends) > clockMargin {
				tx.Delete(listed.Key)
			}
		}
		tx.SignOut(session)
		return nil
	})
}

// SignedOut reports whether a session was ended by SignOut.
func (r Register) SignedOut(ctx context.Context, session record.Session) (bool, error) {
	return record.View(ctx, r.Service.Store, func(tx *record.Tx) bool { return tx.SignedOut(session) })
}
