package store_test

import (
	"errors"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

func TestRedisOpensWhileDownAndRecovers(t *testing.T) {
	server := redis.Start(t)
	openRedis(t, server.URL()).put("k", "v")
	server.Stop()

	s := openRedis(t, server.URL())
	if err := s.Ping(t.Context()); err == nil || strings.Contains(err.Error(), server.Password()) {
		t.Errorf("Ping = %v, want an error without the password", err)
	}
	server.Restart()
	s.lists("", "k")
}

func TestRedisErrorsHideThePassword(t *testing.T) {
	for _, url := range []string{"redis://:hunter2%zz@localhost",
		"redis://:hunter2/x@localhost", "hunter2://localhost"} {
		if _, err := store.OpenRedis(url); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("OpenRedis(%q) = %v", url, err)
		}
	}
	err := openRedis(t, "redis://:hunter2@"+redis.Start(t).Addr()).Ping(t.Context())
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "check the password") {
		t.Errorf("Ping = %v", err)
	}
}

// Sent again, the commit would conflict with itself, and its caller would take it for not made.
func TestRedisDoesNotRepeatACommitWhoseReplyWasLost(t *testing.T) {
	server := redis.Start(t)
	var lose atomic.Bool
	s := openRedis(t,
		strings.Replace(server.URL(), server.Addr(), lossyProxy(t, server.Addr(), &lose), 1)+"?max_retries=3")
	s.put("warm", "the connection and the script")

	lose.Store(true)
	err := s.Commit(t.Context(), store.Change{Expect: map[string]int64{"k": 0}, Put: map[string][]byte{"k": nil}})
	if err == nil || errors.Is(err, store.ErrConflict) {
		t.Errorf("Commit = %v, want a network error", err)
	}
	s.lists("k", "k")
}

// lossyProxy hangs up in place of the first reply after lose is set.
func lossyProxy(t *testing.T, target string, lose *atomic.Bool) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	relay := func(client net.Conn) {
		defer func() { _ = client.Close() }()
		server, err := net.Dial("tcp", target)
		if err != nil {
			return
		}
		defer func() { _ = server.Close() }()
		go func() { _, _ = io.Copy(server, client) }()
		for reply := make([]byte, 4096); ; {
			n, err := server.Read(reply)
			if err != nil || lose.Swap(false) {
				return
			}
			_, _ = client.Write(reply[:n])
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go relay(client)
		}
	}()
	return listener.Addr().String()
}
