package store_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// unsafe expects an UnsafeError that holds a text.
func (s subject) unsafe(err error, text string) {
	s.t.Helper()
	if _, ok := errors.AsType[*store.UnsafeError](err); !ok || !strings.Contains(err.Error(), text) {
		s.t.Errorf("got error %v, want an UnsafeError with %q", err, text)
	}
}

func TestARedisThatEvictsIsRefused(t *testing.T) {
	server := redis.Start(t)
	url := leastUser(t, server)
	for _, c := range []struct {
		policy, maxmemory string
		refused           bool
	}{
		{"noeviction", "1gb", false},
		{"volatile-lru", "1gb", false},
		{"volatile-ttl", "1gb", false},
		{"allkeys-lru", "0", false},
		{"allkeys-lru", "1gb", true},
		{"allkeys-lfu", "1gb", true},
		{"allkeys-random", "1gb", true},
	} {
		server.Do("CONFIG", "SET", "maxmemory-policy", c.policy, "maxmemory", c.maxmemory)
		s := openRedis(t, url)
		if c.refused {
			s.unsafe(s.Ping(s.ctx), "maxmemory-policy "+c.policy)
		} else {
			s.is(nil, s.Ping(s.ctx))
		}
	}
	if store.Eviction(map[string]string{"maxmemory_policy": "allkeys-lru"}) == nil {
		t.Error("a Redis that does not report its limit was taken to have none")
	}
}

func TestAVolatilePolicyEvictsNoneOfOurKeys(t *testing.T) {
	server := redis.Start(t, "--maxmemory", "6mb", "--maxmemory-policy", "volatile-lru")
	s := openRedis(t, server.URL())
	s.put("k", "v")
	s.wake("k", 0)
	for i := range 40 {
		server.Do("SET", i, strings.Repeat("x", 1<<18), "EX", 3600)
	}
	if strings.Contains(server.Do("INFO", "stats"), "evicted_keys:0") {
		t.Fatal("Redis evicted nothing")
	}
	s.lists("", "k")
	s.waits("k")
}

func TestARedisThatBecomesUnsafeIsRefusedUntilItIsFixed(t *testing.T) {
	t.Parallel()
	server := redis.Start(t, "--maxmemory", "1gb")
	s := openRedis(t, server.URL())
	s.wake("k", 0)

	server.Do("CONFIG", "SET", "maxmemory-policy", "allkeys-lru")
	s.eventually("the new policy to be noticed", func() bool { return !s.writable() })
	s.unsafe(s.Commit(s.ctx, putting("k", nil)), "maxmemory-policy")
	_, _, err := s.Claim(s.ctx, "q", long)
	s.unsafe(err, "maxmemory-policy")
	server.Do("CONFIG", "SET", "maxmemory-policy", "noeviction")
	s.claims("k", long)

	server.Do("CONFIG", "SET", "requirepass", "")
	server.Do("CLIENT", "KILL", "TYPE", "normal")
	s.eventually("the missing password to be noticed", func() bool {
		err := s.Ping(s.ctx)
		return err != nil && strings.Contains(err.Error(), "without a password")
	})
	server.Do("CONFIG", "SET", "requirepass", server.Password())
	s.put("k", "v")
}

func TestARedisMustDemandThePassword(t *testing.T) {
	server := redis.Start(t)
	user := leastUser(t, server)
	server.Do("CONFIG", "SET", "requirepass", "")
	for _, url := range []string{server.URL(), user} {
		s := openRedis(t, url)
		s.unsafe(s.Ping(s.ctx), "requirepass")
		_, err := store.InspectRedis(s.ctx, url)
		s.unsafe(err, "requirepass")
	}

	// This user cannot ping or reach our keys, and can still run FLUSHALL.
	server.Do("ACL", "SETUSER", "default", "resetkeys", "-ping")
	s := openRedis(t, user)
	s.unsafe(s.Ping(s.ctx), "user default off")
	server.Do("ACL", "SETUSER", "default", "off")
	s.put("k", "v")
}

func TestAClientCertificateCanStandInForThePassword(t *testing.T) {
	server, certificate := redis.Start(t), redis.NewCertificate(t)
	client := "?client_cert=" + certificate.File + "&client_key=" + certificate.KeyFile
	url := "rediss://" + server.ListenTLS(certificate) + client
	s := openRedis(t, url, certificate.File)

	server.Do("CONFIG", "SET", "requirepass", "", "tls-auth-clients", "optional")
	s.unsafe(s.Ping(s.ctx), "tls-auth-clients yes")
	server.Do("CONFIG", "SET", "tls-auth-clients", "yes")
	s.unsafe(s.Ping(s.ctx), "port 0")
	server.Do("CONFIG", "SET", "port", 0)
	s.put("k", "v")

	server = redis.Start(t, "--unixsocket", "socket")
	url = "rediss://" + server.ListenTLS(certificate) + client
	server.Do("CONFIG", "SET", "requirepass", "", "port", 0)
	s.unsafe(openRedis(t, url, certificate.File).Ping(s.ctx), "unixsocket")
}

// Whoever can command a sentinel can have it name a Redis of their own, and so get our password.
func TestASentinelMustDemandAPasswordToo(t *testing.T) {
	sentinel, _ := redis.SentinelTLS(t, redis.NewCertificate(t), redis.Start(t).Addr())
	sentinel.Do("ACL", "SETUSER", "default", "nopass")
	s := openRedis(t, sentinel.URL()+"?master_name="+redis.MasterName)
	s.unsafe(s.Ping(s.ctx), "without a password")
}
