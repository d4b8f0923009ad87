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

// start starts cmd. Once that has ended, the caller calls tidy, which reports
// whether a tracked process may have left another running.
func (c confinement) start(cmd *exec.Cmd) (tidy func() (strays bool), err error) {
	rules, short, strays := c.Rules, "", func() bool { return false }
	if c.Sockets != "" {
		if short, err = shorten(cmd, c.Sockets); err != nil {
			return nil, fmt.Errorf("make a folder for the providers' sockets: %w", err)
		}
		rules = append(slices.Clip(rules), sandbox.Rule{Path: short, Access: sandbox.Write})
	}
	switch {
	case c.Rules == nil:
		err = cmd.Start()
	case c.tracked:
		strays, err = sandbox.StartTracked(cmd, rules)
	default:
		err = sandbox.Start(cmd, rules)
	}
	remove := func() { _ = scratch.Remove(short) } // It holds only a link and dead sockets.
	if err == nil {
		return func() bool { remove(); return strays() }, nil
	}
	if remove(); c.Rules != nil && errors.Is(err, os.ErrPermission) {
		err = fmt.Errorf("%w; if it needs files outside the sandbox, list them in sandbox.read", err)
	}
	return nil, err
}

// shorten makes a folder in parent, and has cmd reach its temporary folder by a link there.
// Older providers know no other place for their socket. Ansible resolves links, so it gets the folder itself.
func shorten(cmd *exec.Cmd, parent string) (dir string, err error) {
	if dir, err = os.MkdirTemp(parent, "planwarden-"); err != nil {
		return "", err
	}
	link := filepath.Join(dir, "t")
	if err := os.Symlink(valueOf(cmd.Env, "TMPDIR"), link); err != nil {
		return "", errors.Join(err, os.Remove(dir))
	}
	cmd.Env = slices.Concat([]string{"ANSIBLE_SSH_CONTROL_PATH_DIR=" + dir}, cmd.Env, []string{"TMPDIR=" + link}) // The last of a name counts.
	return dir, nil
}

// denial returns what to add to the log of a process that failed, if the sandbox
// is the cause. It takes the form of the log's own errors, so as to be shown with them.
func (c confinement) denial(log []byte) []byte {
	if c.Rules == nil {
		return nil
	}
	path := sandbox.Denied(log, c.Rules)
	if path == "" {
		return nil
	}
	summary := "The sandbox denies access to " + path + " on planwarden's host"
	const detail = "To read a file there, have the operator add it to `sandbox.read`, or to the repository's `files`, in the server's file. " +
		"To write one, use a path in the checkout or in $TMPDIR."
	switch {
	case bytes.Contains(log, []byte(`{"@level":"error"`)):
		quoted, _ := json.Marshal(summary) // A string cannot fail.
		return fmt.Appendf(nil, "\n"+`{"@level":"error","type":"diagnostic","diagnostic":{"severity":"error","summary":%s,"detail":%q}}`+"\n", quoted, detail)
	case bytes.Contains(log, []byte("\nError: ")):
		return fmt.Appendf(nil, "\nError: %s\n\n%s\n", summary, detail)
	}
	return fmt.Appendf(nil, "\n%s. %s\n", summary, detail)
}
