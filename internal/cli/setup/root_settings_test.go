package setup

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/roots"
)

func TestServerSettingsThatNoRootGets(t *testing.T) {
	repo := config.Repo{Roots: []config.RootSettings{{Name: "prdo"}, {Path: "dr/**"}, {Path: "dr/db"}, {Name: "dev"}}}
	found := []roots.Root{{Name: "prod", Path: "app"}, {Name: "dev", Path: "app"}, {Name: "dr/db", Path: "dr/db"}}
	var unused []string
	for _, result := range unusedSettings(repo, found) {
		_, entry, _ := strings.Cut(result.Text, "settings for ")
		unused = append(unused, entry)
	}
	if want := []string{"prdo", "dr/db"}; !slices.Equal(unused, want) {
		t.Errorf("got warnings for %q, want %q", unused, want)
	}
}
