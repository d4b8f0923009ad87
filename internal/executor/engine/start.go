package engine

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// start starts a step of an apply. Call cleanUp when the step has ended.
func (c confinement) start(cmd *exec.Cmd) (cleanUp func(), err error) {
	env, rules, cleanUp, err := c.prepare(cmd.Env)
	if err != nil {
		return nil, err
	}
	cmd.Env = env
	if c.Rules == nil {
		err = cmd.Start()
	} else {
		err = sandbox.Start(cmd, rules)
	}
	if err != nil {
		cleanUp()
		return nil, c.explain(err)
	}
	return cleanUp, nil
}

// prepare returns the variables and the rules to start a process with.
func (c confinement) prepare(env []string) (_ []string, rules []sandbox.Rule, cleanUp func(), err error) {
	env, stopRelays, err := relayProxies(c.Proxies, env)
	if err != nil {
		return nil, nil, nil, err
	}
	env, rules, removeLink, err := c.shortenTemp(env)
	if err != nil {
		stopRelays()
		return nil, nil, nil, err
	}
	cleanUp = func() {
		removeLink()
		stopRelays()
	}
	return env, rules, cleanUp, nil
}

// shortenTemp returns the variables and the rules for a process that makes sockets.
//
// If the temporary folder's path is too long for a socket, shortenTemp creates a short link to that folder, because
// older providers can put their socket nowhere else. Ansible resolves links, so it gets the link's parent folder.
func (c confinement) shortenTemp(env []string) (_ []string, rules []sandbox.Rule, cleanUp func(), err error) {
	if c.Sockets == "" {
		return env, c.Rules, func() {}, nil
	}
	dir, err := os.MkdirTemp(c.Sockets, "planwarden-")
	if err != nil {
		return nil, nil, nil, fmt.Errorf("make a folder for the providers' sockets: %w", err)
	}
	cleanUp = func() { _ = scratch.Remove(dir) } // It holds only a link and dead sockets.
	link := filepath.Join(dir, "t")
	if err := os.Symlink(valueOf(env, "TMPDIR"), link); err != nil {
		cleanUp()
		return nil, nil, nil, fmt.Errorf("make a folder for the providers' sockets: %w", err)
	}
	// The last value of a name counts.
	env = slices.Concat([]string{"ANSIBLE_SSH_CONTROL_PATH_DIR=" + dir}, env, []string{"TMPDIR=" + link})
	rules = slices.Concat(c.Rules, sandbox.Allow(sandbox.Write, dir))
	return env, rules, cleanUp, nil
}

// explain adds the likely remedy to the error of a process that could not be started.
func (c confinement) explain(err error) error {
	if c.Rules != nil && errors.Is(err, os.ErrPermission) {
		return fmt.Errorf("%w; if it needs files outside the sandbox, list them in sandbox.read", err)
	}
	return err
}

// denial returns the text to add to the log of a failed process, if the sandbox caused the failure. The text has the
// format of the log's own errors, so that it is shown with them.
func (c confinement) denial(log []byte) []byte {
	if c.Rules == nil {
		return nil
	}
	path := sandbox.Denied(log, c.Rules)
	if path == "" {
		return nil
	}
	summary := "The sandbox denies access to " + path + " on planwarden's host"
	const detail = "To read a file there, ask the operator to add it to `sandbox.read`, " +
		"or to the repository's `files`, in the server's or agent's configuration file. " +
		"To write a file, use a path in the checkout or in $TMPDIR."
	switch {
	case bytes.Contains(log, []byte(`{"@level":"error"`)):
		quoted, _ := json.Marshal(summary) // A string cannot fail.
		const line = `{"@level":"error","type":"diagnostic","diagnostic":{"severity":"error","summary":%s,"detail":%q}}`
		return fmt.Appendf(nil, "\n"+line+"\n", quoted, detail)
	case bytes.Contains(log, []byte("\nError: ")):
		return fmt.Appendf(nil, "\nError: %s\n\n%s\n", summary, detail)
	}
	return fmt.Appendf(nil, "\n%s. %s\n", summary, detail)
}
