//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"os/exec"
	"syscall"
)

var errNotLinux = errors.New("only Linux has Landlock")

// Support returns why there is no sandbox here.
func Support() error { return errNotLinux }

// Protection returns why there is no sandbox here.
func (h *Host) Protection() (Protection, error) { return Protection{}, errNotLinux }

// Conceal has nothing to do here.
func Conceal() error { return nil }

// Start starts nothing.
func Start(*exec.Cmd, []Rule) error { return errNotLinux }

// ReapOrphans has none to reap.
func ReapOrphans(int) {}

// Run runs nothing.
func (h *Host) Run(context.Context, Command) (syscall.WaitStatus, error) { return 0, errNotLinux }

func (h *Host) usesNamespaces() bool { return false }

// Prepare has nothing to do here, where every Alias is zero.
func (Alias) Prepare(*exec.Cmd) {}

// EnterAlias has nothing to do here.
func EnterAlias() error { return nil }

// WriteCounter counts nothing here.
type WriteCounter struct{}

// CountWrites returns why there is no sandbox here.
func CountWrites(string) (*WriteCounter, error) { return nil, errNotLinux }

// Stop has nothing to stop.
func (*WriteCounter) Stop() (int, error) { return 0, errNotLinux }
