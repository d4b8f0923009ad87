package drift

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/bot/work"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/lifecycle"
	"github.com/planwarden/planwarden/internal/lifecycle/hints"
	"github.com/planwarden/planwarden/internal/testbed/memory"
)

// transferred is a forge on which every repository has moved to globex/prod. Any other call to it panics.
type transferred struct{ forge.Forge }

func (transferred) RepoByID(_ context.Context, id int64) (forge.Repo, error) {
	return forge.Repo{ID: id, Path: "globex/prod"}, nil
}

func TestACheckDoesNotPlanWhatIsAtARepositorysOldPath(t *testing.T) {
	cfg := &config.Server{Forges: map[string]config.Forge{"f": {}}, Repos: []config.Repo{{Match: "acme/*"}}}
	service := lifecycle.Offline(memory.New(), cfg, time.Now)
	ref, err := hints.Identify(t.Context(), service, "f", forge.Repo{ID: 1, Path: "acme/prod"})
	if err != nil {
		t.Fatal(err)
	}
	before, err := service.Scope(t.Context(), ref)
	if err != nil {
		t.Fatal(err)
	}
	_, err = checkRepository(t.Context(), &work.Scope{Scope: before, Forge: transferred{}})
	if err == nil || !strings.Contains(err.Error(), "was renamed to globex/prod") {
		t.Errorf("the check ends with %v", err)
	}
	if after, err := service.Scope(t.Context(), ref); err != nil || after.Served {
		t.Errorf("the repository is still served: %v", err)
	}
}
