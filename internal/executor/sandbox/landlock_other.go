//go:build !linux

package sandbox

import (
	"errors"
	"os/exec"
)

var errNotLinux = errors.New("only Linux has Landlock")

// Support returns why there is no sandbox here.
func Support() (gaps []string, err error) { return nil, errNotLinux }

// Conceal has nothing to do here.
func Conceal() error { return nil }

// Start starts nothing.
func Start(*exec.Cmd, []Rule) error { return errNotLinux }

// StartTracked starts nothing.
func StartTracked(*exec.Cmd, []Rule) (strays func() bool, err error) { return nil, errNotLinux }
