//go:build !linux

package network

import (
	"net"
	"os/exec"
)

// Start fails: only Linux has network namespaces.
func Start(*exec.Cmd, ...string) ([]net.Listener, error) { return nil, ErrRefused }

// Enter does nothing.
func Enter() {}
