// Package redis runs a real Redis server for one test.
package redis

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/planwarden/planwarden/internal/testbed"
)

// Server is a Redis on loopback, with a password, that ends with its test.
type Server struct {
	t        testing.TB
	dir      string
	port     string
	password string
	// arguments returns more arguments for redis-server. It is called after the port is chosen.
	arguments func() []string
	sentinel  bool
	process   *os.Process
	stop      func()
}

// Start returns once the server takes commands. The options are further arguments of redis-server.
func Start(t testing.TB, options ...string) *Server {
	t.Helper()
	return (&Server{t: t, password: rand.Text(), arguments: func() []string { return options }}).start()
}

func (s *Server) start() *Server {
	s.t.Helper()
	s.dir = s.t.TempDir()
	s.t.Cleanup(s.Stop)
	// Another process may take the port before Redis does.
	for range 3 {
		s.port = testbed.Port(s.t)
		if s.launch() {
			return s
		}
	}
	s.t.Fatalf("Redis did not start:\n%s", s.log())
	return nil
}

// URL is the value for redis_url.
func (s *Server) URL() string { return "redis://:" + s.password + "@" + s.Addr() + "/0" }

// Do runs a command as the default user, and returns its answer as text.
func (s *Server) Do(command ...any) string {
	s.t.Helper()
	client := redis.NewClient(&redis.Options{
		Addr: s.Addr(), Password: s.password, Protocol: 2, ReadTimeout: time.Minute,
	})
	defer func() { _ = client.Close() }()
	answer, err := client.Do(context.Background(), command...).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		s.t.Fatalf("%v: %v", command[0], err)
	}
	return fmt.Sprint(answer)
}

// Freeze makes the server hang, as if its machine were gone, until the returned function is called.
func (s *Server) Freeze() (thaw func()) {
	_ = s.process.Signal(syscall.SIGSTOP)
	return func() { _ = s.process.Signal(syscall.SIGCONT) }
}

// Addr is the server's host and port.
func (s *Server) Addr() string { return "127.0.0.1:" + s.port }

// Password is the one in URL.
func (s *Server) Password() string { return s.password }

// Stop kills the server. Its data stays on disk for Restart.
func (s *Server) Stop() {
	if s.stop != nil {
		s.stop()
		s.stop = nil
	}
}

// Restart starts the server again, at the same address and with its data.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	if !s.launch() {
		s.t.Fatalf("Redis did not start again:\n%s", s.log())
	}
}

func (s *Server) launch() bool {
	s.t.Helper()
	if err := os.WriteFile(s.logFile(), nil, 0o600); err != nil {
		s.t.Fatal(err)
	}
	arguments := []string{
		"--bind", "127.0.0.1", "--port", s.port, "--requirepass", s.password, "--dir", s.dir,
		"--logfile", s.logFile(),
	}
	ready := "Ready to accept connections"
	if s.sentinel {
		arguments = slices.Concat(s.arguments(), arguments)
		ready = "+monitor"
	} else {
		arguments = append(arguments, "--save", "", "--appendonly", "yes", "--appendfsync", "no",
			"--auto-aof-rewrite-percentage", "0", "--masterauth", s.password, "--repl-diskless-sync-delay", "0")
		arguments = append(arguments, s.arguments()...)
	}
	cmd := exec.Command(testbed.Tool(s.t, "redis-server"), arguments...)
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	s.process = cmd.Process
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	s.stop = func() {
		_ = cmd.Process.Kill() // it may have ended by itself
		<-ended
	}
	for deadline := time.Now().Add(time.Minute); len(ended) == 0 && time.Now().Before(deadline); {
		if bytes.Contains(s.log(), []byte(ready)) {
			return true
		}
		time.Sleep(5 * time.Millisecond)
	}
	s.Stop()
	return false
}

func (s *Server) logFile() string { return filepath.Join(s.dir, "redis.log") }

func (s *Server) log() []byte {
	data, err := os.ReadFile(s.logFile())
	if err != nil {
		s.t.Fatal(err)
	}
	return data
}
