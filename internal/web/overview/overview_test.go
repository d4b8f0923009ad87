package overview

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/planwarden/planwarden/internal/store"
)

// silent is a store that takes a connection and never answers.
type silent struct{ store.Store }

func (silent) Get(ctx context.Context, _ string) (store.Record, error) {
	<-ctx.Done()
	return store.Record{}, ctx.Err()
}

func TestASilentStoreIsGivenUpOnInSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		_, err := Source{Store: silent{}}.For(nil).Status(t.Context())
		if waited := time.Since(began); !errors.Is(err, context.DeadlineExceeded) || waited > 10*time.Second {
			t.Errorf("after %s: %v", waited, err)
		}
	})
}
