package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"

	"github.com/planwarden/planwarden/internal/support/scratch"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/gitea"
	"github.com/planwarden/planwarden/internal/testbed/httpstate"
)

// stage is everything that the demo starts.
type stage struct {
	out io.Writer
	// dir is emptied first, and then holds all the demo's files.
	dir string
	// binary is planwarden.
	binary string

	lock        *os.File
	gitea       *gitea.Server
	states      *httpstate.Server
	stateServer *httptest.Server
	service     *service
	repo        *gitea.Repo
}

func (s *stage) say(format string, args ...any) {
	_, _ = fmt.Fprintf(s.out, format+"\n", args...)
}

// start starts the servers. Call stop afterwards, even if it fails.
func (s *stage) start(ctx context.Context) (err error) {
	if err := s.clear(); err != nil {
		return err
	}
	s.say("Starting Gitea, a state server and planwarden")
	if s.gitea, err = gitea.Start(s.dir); err != nil {
		return err
	}
	s.states = httpstate.New()
	s.stateServer = httptest.NewServer(s.states)
	if s.service, err = newService(s.dir, s.gitea.URL(), s.gitea.Token(testbed.Bot)); err != nil {
		return err
	}
	return s.service.start(ctx, s.binary)
}

// clear empties the folder, unless another demo is using it.
func (s *stage) clear() (err error) {
	// Under root, Gitea runs as another user, who must be able to enter.
	if err := os.MkdirAll(s.dir, 0o755); err != nil {
		return err
	}
	if s.lock, err = os.Open(s.dir); err != nil {
		return err
	}
	if err := syscall.Flock(int(s.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); errors.Is(err, syscall.EWOULDBLOCK) {
		return fmt.Errorf("another demo is running in %s: end it with Ctrl-C first", s.dir)
	} else if err != nil {
		return fmt.Errorf("lock %s: %w", s.dir, err)
	}
	entries, err := s.lock.Readdirnames(0)
	if err != nil {
		return err
	}
	for _, name := range entries {
		if err := scratch.Remove(filepath.Join(s.dir, name)); err != nil {
			return fmt.Errorf("%w; delete %s and run the demo again", err, s.dir)
		}
	}
	return nil
}

// stop stops the servers that are running. planwarden stops first, since a running apply needs the rest.
func (s *stage) stop() {
	if s.service != nil {
		s.service.stop()
	}
	if s.stateServer != nil {
		s.stateServer.Close()
	}
	if s.gitea != nil {
		s.gitea.Stop()
	}
	if s.lock != nil {
		_ = s.lock.Close()
	}
}
