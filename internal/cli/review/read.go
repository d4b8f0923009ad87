package review

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/support/capped"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// reader gets a plan from wherever Options.Plan says.
type reader struct {
	Options
	// engine is the one to try first on a saved plan file. It may be empty.
	engine  string
	options plan.Options
}

func (r reader) read(ctx context.Context) (*plan.Plan, error) {
	if r.Plan == "-" {
		p, err := r.fromStream(ctx, r.Stdin)
		return p, withName("standard input", err)
	}
	file, err := os.Open(r.Plan)
	if err != nil {
		return nil, fmt.Errorf("read the plan: %w", err)
	}
	defer func() { _ = file.Close() }() // it was only read
	p, err := r.fromFile(ctx, file)
	return p, withName(r.Plan, err)
}

func withName(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (r reader) fromFile(ctx context.Context, file *os.File) (*plan.Plan, error) {
	switch info, err := file.Stat(); {
	case err != nil:
		return nil, err
	case info.IsDir():
		return nil, errors.New("this is a folder: give a plan file, and the root's folder as --dir")
	case !info.Mode().IsRegular():
		return r.fromStream(ctx, file)
	}
	p, err := plan.Read(file, r.options)
	if errors.Is(err, plan.ErrSaved) {
		return r.show(ctx, file.Name())
	}
	return p, err
}

// fromStream puts a saved plan into a private file, since the engines read no pipe.
func (r reader) fromStream(ctx context.Context, stream io.Reader) (*plan.Plan, error) {
	buffered := bufio.NewReader(stream)
	if !plan.Saved(buffered) {
		return plan.Read(buffered, r.options)
	}
	file, err := os.CreateTemp("", "planwarden-*.tfplan")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	n, err := io.Copy(file, io.LimitReader(buffered, plan.MaxBytes+1))
	if err := errors.Join(err, file.Close()); err != nil {
		return nil, err
	}
	if n > plan.MaxBytes {
		return nil, plan.ErrTooLarge
	}
	return r.show(ctx, file.Name())
}

// show converts a saved plan file to JSON and reads it. It tries each installed engine, because only the engine that
// made a plan can read it.
func (r reader) show(ctx context.Context, name string) (*plan.Plan, error) {
	name, err := filepath.Abs(name)
	if err != nil {
		return nil, err
	}
	engines := []string{"tofu", "terraform"}
	if r.engine == "terraform" {
		slices.Reverse(engines)
	}
	var failures []string
	for _, engine := range engines {
		stdout := capped.Buffer{Limit: plan.MaxBytes}
		var stderr bytes.Buffer
		cmd := exec.CommandContext(ctx, engine, "show", "-json", "-no-color", name)
		cmd.Dir = r.engineDir()
		cmd.Stdout, cmd.Stderr = &stdout, &stderr
		cmd.Env = append(cmd.Environ(), "CHECKPOINT_DISABLE=1")
		err := cmd.Run()
		if stdout.Overflowed() {
			return nil, plan.ErrTooLarge
		}
		if err == nil {
			return plan.Read(&stdout, r.options)
		}
		if !errors.Is(err, exec.ErrNotFound) {
			failures = append(failures, fmt.Sprintf("%s: %s", engine, r.engineError(stderr.String(), err)))
		}
	}
	if len(failures) == 0 {
		return nil, errors.New("this is a saved plan file, and neither tofu nor terraform is on the PATH to read it: " +
			"install the one that made it, or give the output of its `show -json`")
	}
	return nil, fmt.Errorf("no engine could read this saved plan file: "+
		"use the version that made it, and set --dir to the root module in which `init` ran\n%s",
		strings.Join(failures, "\n"))
}

// engineDir is where the engine finds the providers, whose schemas it needs.
func (r reader) engineDir() string {
	if beside := filepath.Dir(r.Plan); r.Dir == "" && exists(filepath.Join(beside, ".terraform")) {
		return beside
	}
	return r.Dir
}

func (r reader) engineError(stderr string, err error) string {
	const limit = 1000
	text := markdown.Clean(redact.New(r.Secrets...).String(stderr))
	text = strings.Join(strings.Fields(text), " ")
	if text == "" {
		return err.Error()
	}
	return markdown.Cut(text, limit)
}
