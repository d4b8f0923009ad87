package git

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"
)

// idleLimit is how long an idle `git cat-file` is kept running.
const idleLimit = 30 * time.Second

var errMissing = errors.New("the mirror has no such object")

// objects reads a mirror through one `git cat-file --batch`, which is started on demand.
type objects struct {
	repo *Repo

	mu      sync.Mutex
	cmd     *exec.Cmd
	ask     io.Writer
	answers *bufio.Reader
	idle    *time.Timer
}

// copy writes the content of the object that a revision names, and returns its id.
func (o *objects) copy(w io.Writer, revision string) (id string, err error) {
	if strings.ContainsAny(revision, " \n\x00") {
		return "", errMissing
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.cmd == nil {
		if err := o.start(); err != nil {
			return "", err
		}
	}
	o.idle.Reset(idleLimit)
	if id, err = o.request(w, revision); err != nil && !errors.Is(err, errMissing) {
		o.stop() // The stream is out of step.
	}
	return id, err
}

func (o *objects) request(w io.Writer, revision string) (id string, err error) {
	if _, err := fmt.Fprintln(o.ask, revision); err != nil {
		return "", err
	}
	header, err := o.answers.ReadString('\n')
	if err != nil {
		return "", err
	}
	words := strings.Fields(header) // ID TYPE SIZE
	if len(words) != 3 {
		return "", errMissing
	}
	size, err := strconv.ParseInt(words[2], 10, 64)
	if err != nil {
		return "", fmt.Errorf("git answered %q", header)
	}
	if _, err := io.CopyN(w, o.answers, size); err != nil {
		return "", err
	}
	_, err = o.answers.Discard(len("\n"))
	return words[0], err
}

func (o *objects) start() error {
	// All callers share the process, so it has no caller's context. It exits when planwarden closes its input.
	cmd := o.repo.command(context.Background(), nil, "cat-file", "--batch")
	ask, askErr := cmd.StdinPipe()
	answers, answersErr := cmd.StdoutPipe()
	if err := errors.Join(askErr, answersErr, cmd.Start()); err != nil {
		return err
	}
	o.cmd, o.ask, o.answers = cmd, ask, bufio.NewReader(answers)
	o.idle = time.AfterFunc(idleLimit, o.rest)
	return nil
}

// rest stops git until the next read.
func (o *objects) rest() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.stop()
}

func (o *objects) stop() {
	if o.cmd != nil {
		o.idle.Stop()
		_ = o.cmd.Process.Kill() // It may be blocked on an answer that was not read.
		_ = o.cmd.Wait()
		o.cmd = nil
	}
}
