package drift

import (
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

func TestDriftEndsWithItsRepository(t *testing.T) {
	for _, c := range []struct {
		name  string
		check Check
		kept  bool
	}{
		{"denied for a moment", Check{Trouble: "not found", Gone: true}, true},
		{"denied for good", Check{Trouble: "not found", Gone: true, Lasting: true}, false},
	} {
		service := lifecycle.Offline(memory.New(), &config.Server{}, time.Now)
		s := &lifecycle.Scope{Service: service, Ref: record.Ref{Forge: "gitlab", Repo: "infra"}, Path: "infra"}
		c.check.Began = time.Now()
		if err := SaveScheduled(t.Context(), s, c.check); err != nil {
			t.Fatal(err)
		}
		stored, err := s.Store.List(t.Context(), record.DriftPrefix)
		if err != nil || (len(stored) == 1) != c.kept {
			t.Errorf("%s: %d records of drift: %v", c.name, len(stored), err)
		}
	}
}
