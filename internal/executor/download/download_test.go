package download

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-version"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/testbed/mirror"
)

var release = version.Must(version.NewVersion("1.9.1"))

func newStore(t *testing.T, dir string, settings config.EngineDownloads) *Store {
	t.Helper()
	s, err := New(dir, settings, http.DefaultClient)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func forEachProgram(t *testing.T, test func(t *testing.T, name string, m *mirror.Server)) {
	for _, name := range []string{"tofu", "terraform", "terragrunt"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := mirror.New(t)
			m.Publish(name, "1.9.1", []byte("the program"))
			test(t, name, m)
		})
	}
}

// wantRefused also wants nothing of the release to be left.
func wantRefused(t *testing.T, s *Store, name, words string) {
	t.Helper()
	_, err := s.Get(t.Context(), name, release)
	if text := fmt.Sprint(err); !strings.Contains(text, words) || !strings.Contains(text, "engine_downloads") {
		t.Errorf("got %v, want %q", err, words)
	}
	if left, _ := filepath.Glob(s.dir + "/*/*"); len(left) > 0 {
		t.Errorf("%q is left", left)
	}
}

func TestAReleaseIsDownloadedOnce(t *testing.T) {
	forEachProgram(t, func(t *testing.T, name string, m *mirror.Server) {
		s := newStore(t, t.TempDir(), m.Settings("~> 1.9"))
		var jobs sync.WaitGroup
		for range 4 {
			jobs.Go(func() {
				path, err := s.Get(t.Context(), name, release)
				if content, _ := os.ReadFile(path); err != nil || string(content) != "the program" {
					t.Errorf("got %q, %v", content, err)
				}
			})
		}
		jobs.Wait()
		restarted := newStore(t, s.dir, m.Settings("~> 1.9"))
		_, err := restarted.Get(t.Context(), name, release)
		if calls := m.Asked(mirror.Package(name, "1.9.1")); err != nil || calls != 1 || len(restarted.Kept(name)) != 1 {
			t.Errorf("%d downloads, %v are kept, %v", calls, restarted.Kept(name), err)
		}
		if kept := newStore(t, s.dir, m.Settings(">= 1.10")).Kept(name); kept != nil {
			t.Errorf("%v is still offered outside the range", kept)
		}
	})
}

func TestNothingIsAskedForUnlessItIsAllowed(t *testing.T) {
	forEachProgram(t, func(t *testing.T, name string, m *mirror.Server) {
		wantRefused(t, newStore(t, t.TempDir(), m.Settings(">= 1.10")), name, ">= 1.10")
		wantRefused(t, newStore(t, t.TempDir(), config.EngineDownloads{}), name, "allows no download")
		if calls := m.Asked("/"); calls > 0 {
			t.Errorf("the mirror got %d calls", calls)
		}
	})
}

func TestAReleaseThatFailsItsCheckIsNotKept(t *testing.T) {
	forEachProgram(t, func(t *testing.T, name string, m *mirror.Server) {
		if name != "terragrunt" {
			otherKey := m.Settings("1.9.1")
			otherKey.ByProgram()[name].PublicKey = mirror.New(t).Settings("").Tofu.PublicKey
			wantRefused(t, newStore(t, t.TempDir(), otherKey), name, "ignature")

			publishersKey := m.Settings("1.9.1")
			publishersKey.ByProgram()[name].PublicKey = ""
			wantRefused(t, newStore(t, t.TempDir(), publishersKey), name, "ignature")
		}
		m.Put(mirror.Package(name, "1.9.1"), []byte("damaged"))
		wantRefused(t, newStore(t, t.TempDir(), m.Settings("1.9.1")), name, "checksum")
		wantRefused(t, newStore(t, t.TempDir(), mirror.New(t).Settings("1.9.1")), name, "Check that the release exists")
	})
}

func TestTheListHasTheStableReleasesInTheRange(t *testing.T) {
	forEachProgram(t, func(t *testing.T, name string, m *mirror.Server) {
		for _, other := range []string{"1.8.0", "1.10.2", "1.11.0-rc1"} {
			m.Publish(name, other, nil)
		}
		listed, err := newStore(t, t.TempDir(), m.Settings(">= 1.9")).List(t.Context(), name)
		slices.SortFunc(listed, (*version.Version).Compare)
		if name == "terragrunt" && !errors.Is(err, ErrUnavailable) ||
			name != "terragrunt" && fmt.Sprint(listed) != "[1.9.1 1.10.2]" {
			t.Errorf("got %v, %v", listed, err)
		}
	})
}

func TestAFaultyIndexEndsNothing(t *testing.T) {
	m := mirror.New(t)
	m.Put("/api.json", []byte(`{"versions": [{"id": "nightly"}, {"id": "1.9.1"}]}`))
	m.Put("/terraform/index.json", []byte(`{"versions": {"1.9.1": null}}`))
	s := newStore(t, t.TempDir(), m.Settings(">= 1"))
	if listed, err := s.List(t.Context(), "tofu"); err != nil || len(listed) != 1 {
		t.Errorf("got %v, %v", listed, err)
	}
	if _, err := s.List(t.Context(), "terraform"); !strings.Contains(fmt.Sprint(err), "index.json is incomplete") {
		t.Errorf("got %v", err)
	}
}

func TestANewReleaseRemovesThoseLongUnused(t *testing.T) {
	m := mirror.New(t)
	s := newStore(t, t.TempDir(), m.Settings(">= 1"))
	get := func(number string) string {
		m.Publish("terragrunt", number, nil)
		path, err := s.Get(t.Context(), "terragrunt", version.Must(version.NewVersion(number)))
		if err != nil {
			t.Fatal(err)
		}
		return filepath.Dir(path)
	}
	for _, dir := range []string{get("1.0.1"), get("1.0.2")} {
		if err := os.Chtimes(dir, time.Time{}, time.Now().Add(-keptFor-time.Hour)); err != nil {
			t.Fatal(err)
		}
	}
	get("1.0.2")
	get("1.0.3")
	if kept := fmt.Sprint(s.Kept("terragrunt")); kept != "[1.0.2 1.0.3]" {
		t.Errorf("%s are kept", kept)
	}
}
