// Package e2e runs the built binary as its users do: with real OpenTofu, Redis
// and Gitea, and with HTTP fakes of GitLab, GitHub, iTop and chat.
package e2e

import (
	"flag"
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/github"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
	"github.com/planwarden/planwarden/internal/testbed/network"
)

// The kinds of forge.
const (
	onGitea  = "gitea"
	onGitLab = "gitlab"
	onGitHub = "github"
)

// shared is what all tests use, each made on first use.
var shared struct {
	dir   string
	gitea *gitea.Server
}

var binary = sync.OnceValues(func() (string, error) {
	path := filepath.Join(shared.dir, "planwarden")
	build := exec.Command("go", "build", "-trimpath", "-tags", "nomsgpack", "-o", path, "./cmd/planwarden")
	build.Dir, build.Env = testbed.Top(), append(os.Environ(), "CGO_ENABLED=0") // As `make build` has it.
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building planwarden: %w\n%s", err, out)
	}
	return path, nil
})

var startGitea = sync.OnceValue(func() (err error) {
	shared.gitea, err = gitea.Start(shared.dir)
	return err
})

func TestMain(m *testing.M) {
	network.Enter()
	// These tests mostly wait, so more of them fit than there are cores. A -parallel flag still wins.
	_ = flag.Set("test.parallel", strconv.Itoa(max(4, runtime.NumCPU())))
	dir, err := os.MkdirTemp("", "planwarden-e2e-")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	shared.dir = dir
	code := m.Run()
	if shared.gitea != nil {
		shared.gitea.Stop()
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

func newForge(t testing.TB, kind string) testbed.Forge {
	t.Helper()
	switch kind {
	case onGitLab:
		return gitlab.New(t)
	case onGitHub:
		return github.New(t)
	}
	testbed.Tool(t, "gitea")
	if err := startGitea(); err != nil {
		t.Fatal(err)
	}
	return shared.gitea
}

var forges = []string{onGitea, onGitLab, onGitHub}

// onEveryForge runs a test on each kind of forge. With -short, its name picks one.
func onEveryForge(t *testing.T, test func(t *testing.T, kind string)) {
	if testing.Short() {
		cheap := []string{onGitea, onGitLab, onGitHub, onGitLab, onGitHub} // Gitea costs twice the time.
		onForges(t, test, cheap[crc32.ChecksumIEEE([]byte(t.Name()))%5])
	} else {
		onForges(t, test, forges...)
	}
}

func onForges(t *testing.T, test func(t *testing.T, kind string), kinds ...string) {
	t.Parallel()
	for _, kind := range kinds {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(t, kind)
		})
	}
}
