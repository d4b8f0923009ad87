package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// evictionCheckInterval is how soon a changed maxmemory-policy stops writes.
const evictionCheckInterval = time.Second

// UnsafeError means that a Redis is set up so that records can be lost. It is not used until that is fixed.
type UnsafeError struct {
	// Problem follows the word "Redis".
	Problem string
	Remedy  string
}

func (e *UnsafeError) Error() string { return "Redis " + e.Problem + ". " + e.Remedy }

// Eviction judges the section Memory of INFO. It returns nil if Redis evicts none of our keys.
func Eviction(memory map[string]string) *UnsafeError {
	policy := memory["maxmemory_policy"]
	// The volatile policies evict only keys that expire, and ours never do.
	// Some hosted services have a limit and do not report it.
	if !strings.HasPrefix(policy, "allkeys") || memory["maxmemory"] == "0" {
		return nil
	}
	return &UnsafeError{
		Problem: "has maxmemory-policy " + policy + ", which deletes holds and the audit log when its memory is full",
		Remedy:  "Set `maxmemory-policy noeviction` in redis.conf, or in your provider's settings.",
	}
}

// evictionGuard keeps writes from a Redis that evicts. It uses INFO, since hosted services refuse CONFIG.
type evictionGuard struct {
	mu sync.Mutex
	// passed is the client whose Redis was found safe at passedAt. A failover brings another client.
	passed   *redis.Client
	passedAt time.Time
}

func (g *evictionGuard) check(ctx context.Context, client *redis.Client) error {
	g.mu.Lock()
	recent := g.passed == client && time.Since(g.passedAt) < evictionCheckInterval
	g.mu.Unlock()
	if recent {
		return nil
	}
	info, err := readInfo(client.InfoMap(ctx, "memory"))
	if err != nil {
		return err
	}
	if unsafe := Eviction(info["Memory"]); unsafe != nil {
		return unsafe
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.passed = client
	g.passedAt = time.Now()
	return nil
}

// readInfo returns the sections of an answer to INFO, and nil if Redis refuses the command.
func readInfo(answer *redis.InfoCmd) (map[string]map[string]string, error) {
	if isReply(answer.Err()) {
		return nil, nil
	}
	return answer.Result()
}

// isReply reports whether an error is an answer of Redis, and not a failure to get one.
func isReply(err error) bool {
	var reply redis.Error
	return errors.As(err, &reply)
}

// withLoginCheck returns options whose every new connection checks that the server demands a login.
// A password in redis_url proves nothing, since a server without one accepts any.
func withLoginCheck(options redis.Options) *redis.Options {
	unchecked := options
	options.OnConnect = func(ctx context.Context, conn *redis.Conn) error {
		if err := checkLogin(ctx, conn, unchecked); err != nil {
			// go-redis unwraps this error once.
			return fmt.Errorf("%w", err)
		}
		return nil
	}
	return &options
}

// checkLogin connects once more without the password, and if that works, without the client certificate too.
func checkLogin(ctx context.Context, conn *redis.Conn, options redis.Options) error {
	options.Username = ""
	options.Password = ""
	options.DB = 0
	err := ping(ctx, options)
	switch {
	case redis.HasErrorPrefix(err, "NOAUTH"):
		return nil
	case err != nil && !redis.HasErrorPrefix(err, "NOPERM"):
		return err
	case options.TLSConfig == nil || options.TLSConfig.GetClientCertificate == nil:
		return noLogin("lets clients in without a password",
			"Set `requirepass`, or `user default off` with ACL users, and put the password in redis_url.")
	}

	options.TLSConfig = options.TLSConfig.Clone()
	options.TLSConfig.GetClientCertificate = nil
	err = ping(ctx, options)
	if err == nil || isReply(err) {
		return noLogin("lets clients in without a password or a client certificate",
			"Set `tls-auth-clients yes`, or set `requirepass` and put the password in redis_url.")
	}
	if !hungUp(err) {
		return err
	}
	info, err := readInfo(conn.InfoMap(ctx, "server"))
	if err == nil && listensWithoutTLS(info["Server"], options.Addr) {
		return noLogin("also listens without TLS, and lets clients in there without a password",
			"Set `port 0` and no `unixsocket`, or set `requirepass` and put the password in redis_url.")
	}
	return err
}

func noLogin(problem, remedy string) error {
	return &UnsafeError{Problem: problem + ", so any plan could delete holds and the audit log", Remedy: remedy}
}

func ping(ctx context.Context, options redis.Options) error {
	client := redis.NewClient(&options)
	defer func() { _ = client.Close() }()
	return client.Ping(ctx).Err()
}

// hungUp reports whether a server took a connection and then ended it. That is
// how it refuses a client with no certificate; its TLS alert does not always arrive.
func hungUp(err error) bool {
	if failed, ok := errors.AsType[*net.OpError](err); ok {
		return failed.Op != "dial" && !failed.Timeout()
	}
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// listensWithoutTLS judges the section Server of INFO, from a Redis that speaks TLS at addr.
func listensWithoutTLS(server map[string]string, addr string) bool {
	listed := false
	for name, listener := range server {
		if !strings.HasPrefix(name, "listener") {
			continue
		}
		// One that was closed by CONFIG SET is still listed, with no address.
		if !strings.HasPrefix(listener, "name=tls") && strings.Contains(listener, ",bind=") {
			return true
		}
		listed = true
	}
	// Redis before 7.2 lists no listeners. Its tcp_port is the TLS port only if it has no other.
	port := server["tcp_port"]
	return !listed && port != "" && !strings.HasSuffix(addr, ":"+port)
}
