package sessions

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
)

func TestASignOutIsKeptUntilItsCookieHasExpired(t *testing.T) {
	s, err := store.OpenEmbedded(filepath.Join(t.TempDir(), "store"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	now := time.Now()
	register := Register{lifecycle.Offline(s, &config.Server{}, func() time.Time { return now })}
	early := record.Session{ID: "early", Ends: now.Add(time.Hour)}
	late := record.Session{ID: "late", Ends: now.Add(12 * time.Hour)}
	last := record.Session{ID: "last", Ends: now.Add(20 * time.Hour)}
	for _, session := range []record.Session{late, early, last} {
		if err := register.SignOut(t.Context(), session); err != nil {
			t.Fatal(err)
		}
		now = now.Add(4 * time.Hour)
	}
	other := record.Session{ID: "other", Ends: late.Ends}
	for session, want := range map[record.Session]bool{early: false, late: true, last: true, other: false} {
		if got, err := register.SignedOut(t.Context(), session); got != want || err != nil {
			t.Errorf("%s: got %v, %v, want %v", session.ID, got, err, want)
		}
	}
}
