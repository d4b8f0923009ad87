package store_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// documentedUser returns the ACL line of the manual that starts with a name, as a command.
func documentedUser(t *testing.T, name string) (command []any) {
	t.Helper()
	manual, err := os.ReadFile(filepath.Join(testbed.Top(), "docs", "operations.md"))
	_, rest, found := strings.Cut(string(manual), "\nuser "+name+" ")
	if !found {
		t.Fatalf("the manual has no ACL line for %s: %v", name, err)
	}
	line, _, _ := strings.Cut(rest, "\n")
	for word := range strings.FieldsSeq("ACL SETUSER " + name + " " + line) {
		command = append(command, word)
	}
	return command
}

// leastUser returns the URL of a user who has only the rights that the manual gives.
func leastUser(t *testing.T, server *redis.Server) string {
	server.Do(documentedUser(t, "planwarden")...)
	return "redis://planwarden:PASSWORD@" + server.Addr() + "/1"
}

// leastSentinelUser returns a group's URL for a user who has only the rights on the sentinels that the manual gives.
func leastSentinelUser(t *testing.T, group *redis.Group) string {
	for _, sentinel := range group.Sentinels {
		sentinel.Do(documentedUser(t, "planwarden-sentinel")...)
	}
	return strings.Replace(group.URL(), ":"+group.Sentinels[0].Password(), "planwarden-sentinel:PASSWORD", 1)
}

func TestInspectRedisNamesWhatTheUserMayNotRun(t *testing.T) {
	t.Parallel()
	server := redis.Start(t)
	url := leastUser(t, server)
	if facts, err := store.InspectRedis(t.Context(), url); err != nil || len(facts.Denied) > 0 ||
		facts.Info["Replication"]["role"] != "master" {
		t.Errorf("InspectRedis = %v, %v", facts.Denied, err)
	}
	// Hosted services may refuse INFO.
	server.Do("ACL", "SETUSER", "planwarden", "-info")
	s := openRedis(t, url)
	s.put("k", "v")

	server.Do("ACL", "SETUSER", "planwarden", "-hset")
	if facts, err := store.InspectRedis(t.Context(), url); err != nil ||
		!slices.Equal(facts.Denied, []string{"info", "hset"}) || facts.Info != nil {
		t.Errorf("InspectRedis = %v, %v", facts.Denied, err)
	}
	s.fails(s.Ping(s.ctx), "ACL rules")
}

func TestRedisOverTLS(t *testing.T) {
	t.Parallel()
	primary, certificate := redis.Start(t), redis.NewCertificate(t)
	addr := primary.ListenTLS(certificate)
	url := "rediss://:" + primary.Password() + "@" + addr + "/0?"
	client := "client_cert=" + certificate.File + "&client_key=" + certificate.KeyFile

	s := openRedis(t, url+client, certificate.File)
	s.put("k", "v")
	s.fails(openRedis(t, url+client).Ping(s.ctx), "ca_file")
	s.fails(openRedis(t, strings.Replace(url, "127.0.0.1", "localhost", 1)+client, certificate.File).Ping(s.ctx),
		"failed to verify certificate")
	s.fails(openRedis(t, url, certificate.File).Ping(s.ctx), "in Redis at "+addr)
	_, err := store.OpenRedis(url+"client_cert="+certificate.File+"&client_key="+certificate.File, certificate.File)
	s.fails(err, "client_key")

	// Through a sentinel, each with its own least user.
	sentinel, sentinelAddr := redis.SentinelTLS(t, certificate, addr)
	sentinel.Do(documentedUser(t, "planwarden-sentinel")...)
	primary.Do(documentedUser(t, "planwarden")...)
	url = "rediss://planwarden-sentinel:PASSWORD@" + sentinelAddr + "/0?username=planwarden&password=PASSWORD&" + client
	through := openRedis(t, url+"&master_name="+redis.MasterName, certificate.File)
	through.put("l", "v")
	through.lists("", "k", "l")
	s.fails(openRedis(t, sentinel.URL()).Ping(s.ctx), "add ?master_name")
	s.fails(openRedis(t, url+"&master_name=other", certificate.File).Ping(s.ctx), "check master_name")
}
