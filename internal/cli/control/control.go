// Package control lets `planwarden reload` reach the server or the agent that runs on the same host.
// It uses a Unix socket in data_dir, so anyone with access to that folder can reload.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/planwarden/planwarden/internal/config"
)

const (
	socketName = "control.sock"
	// longestPath is a length that fits in the address of a Unix socket on every system.
	longestPath    = 100
	largestRequest = 64 << 10
	requestTime    = 5 * time.Second
)

// Request asks for a reload.
type Request struct {
	// File is the absolute path of the configuration that the caller means.
	File string `json:"file"`
	// Forget is as in config.Server.Reload.
	Forget bool `json:"forget,omitempty"`
}

// Answer says what happened after a Request. It holds no secret.
type Answer struct {
	// Refusal, unless empty, says why nothing has changed.
	Refusal string `json:"refusal,omitempty"`
	// Faults and Unmatched are those of the configuration that is now in force.
	Faults    []config.Fault `json:"faults,omitempty"`
	Unmatched []string       `json:"unmatched,omitempty"`
}

// withAddress calls use with the socket's path. If the path is too long, it passes a path through a file descriptor of
// the folder instead.
func withAddress(dataDir string, use func(address string) error) error {
	if path := filepath.Join(dataDir, socketName); len(path) <= longestPath {
		return use(path)
	}
	dir, err := os.Open(dataDir)
	if err != nil {
		return err
	}
	defer func() { _ = dir.Close() }()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketName))
}

// Listen answers requests, one at a time, until stop is called. The caller must be the only user of dataDir.
func Listen(dataDir string, answer func(Request) Answer) (stop func(), err error) {
	path := filepath.Join(dataDir, socketName)
	_ = os.Remove(path) // A killed process leaves its socket behind, which would make listening fail.
	var listener *net.UnixListener
	err = withAddress(dataDir, func(address string) (err error) {
		listener, err = net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
		return err
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false) // The address may name a descriptor that is closed by then.
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		accept(listener, answer)
	}()
	return func() {
		_ = listener.Close()
		<-done
		_ = os.Remove(path)
	}, nil
}

func accept(listener net.Listener, answer func(Request) Answer) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			time.Sleep(time.Second) // The process has run out of descriptors.
			continue
		}
		var request Request
		_ = conn.SetReadDeadline(time.Now().Add(requestTime))
		if json.NewDecoder(io.LimitReader(conn, largestRequest)).Decode(&request) == nil {
			_ = json.NewEncoder(conn).Encode(answer(request)) // The caller may have gone.
		}
		_ = conn.Close()
	}
}

// Reload sends a request to the process that uses dataDir, and waits for its answer.
func Reload(ctx context.Context, dataDir string, request Request) (answer Answer, err error) {
	var conn net.Conn
	err = withAddress(dataDir, func(address string) (err error) {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	switch {
	case errors.Is(err, fs.ErrNotExist), errors.Is(err, syscall.ECONNREFUSED):
		return answer, fmt.Errorf("no server or agent is running with data_dir %s: start it. "+
			"If you have changed data_dir, that needs a restart", dataDir)
	case errors.Is(err, fs.ErrPermission):
		return answer, fmt.Errorf("%w; run this as the service's user", err)
	case err != nil:
		return answer, err
	}
	defer func() { _ = conn.Close() }()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = json.NewEncoder(conn).Encode(request); err == nil {
		err = json.NewDecoder(conn).Decode(&answer)
	}
	if err != nil {
		return answer, fmt.Errorf("the service did not answer; its log says whether it has reloaded: %w", err)
	}
	return answer, nil
}
