// Command demo starts a real Gitea and planwarden, runs a short scenario on them, and then keeps them running for the
// user to try. Run it with `make demo`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/planwarden/planwarden/internal/testbed"
)

func main() {
	once := flag.Bool("once", false, "exit after the scenario")
	flag.Parse()
	if err := run(*once, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run(once bool, out io.Writer) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	// A second signal ends this process at once. Its children notice, and end too.
	context.AfterFunc(ctx, stop)

	self, err := os.Executable()
	if err != nil {
		return err
	}
	s := &stage{
		out:    out,
		dir:    filepath.Join(testbed.Top(), ".demo"),
		binary: filepath.Join(filepath.Dir(self), "planwarden"),
	}
	defer s.stop()
	if err := s.start(ctx); err != nil {
		return err
	}
	ticket, err := s.play(ctx)
	if ctx.Err() != nil {
		return errors.New("interrupted before the scenario ended")
	} else if err != nil {
		return fmt.Errorf("%w\nplanwarden's log is %s", err, s.service.log)
	}
	if once {
		s.say("\nEvery step worked as described. The links work only while the demo runs: " +
			"to follow them, run it without ONCE=1.")
		return nil
	}

	// Issues and pull requests draw their numbers from one sequence.
	s.invite(s.visit(ticket + 1))
	select {
	case <-ctx.Done():
		s.say("\nStopping")
		return nil
	case <-s.service.ended:
		return s.service.failure()
	}
}
