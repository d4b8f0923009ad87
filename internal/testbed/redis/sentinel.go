package redis

import (
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// MasterName is what the sentinels call a Group's primary.
const MasterName = "planwarden"

// Group is a primary, its replica, and sentinels that have a password of their own.
type Group struct {
	Primary, Replica *Server
	Sentinels        []*Server
}

// Replica starts a replica of the server, and returns once that confirms writes.
func (s *Server) Replica() *Server {
	s.t.Helper()
	arguments := func() []string { return []string{"--replicaof", "127.0.0.1", s.port} }
	replica := (&Server{t: s.t, password: s.password, arguments: arguments}).start()
	s.await("the replica to be online", func() bool {
		return strings.Contains(s.Do("INFO", "replication"), "port="+replica.port+",state=online")
	})
	s.Do("WAIT", 1, 30_000)
	return replica
}

// CutOff ends a replica's link to its primary. Clients and sentinels still reach both.
func (s *Server) CutOff() {
	s.t.Helper()
	s.Do("CONFIG", "SET", "masterauth", "wrong")
	s.Do("CLIENT", "KILL", "TYPE", "master")
}

// StartGroup returns once the sentinels could fail over. They do so by themselves
// when the primary has been silent for downAfter.
func StartGroup(t testing.TB, sentinels int, downAfter time.Duration) *Group {
	t.Helper()
	g := &Group{Primary: Start(t)}
	g.Replica = g.Primary.Replica()
	password := rand.Text()
	config := fmt.Sprintf("sentinel monitor %[1]s 127.0.0.1 %[2]s %[3]d\nsentinel auth-pass %[1]s %[4]s\n"+
		"sentinel down-after-milliseconds %[1]s %[5]d\nsentinel failover-timeout %[1]s 5000\n",
		MasterName, g.Primary.port, sentinels/2+1, g.Primary.password, downAfter.Milliseconds())
	for range sentinels {
		g.Sentinels = append(g.Sentinels, startSentinel(t, password, config))
	}
	for _, s := range g.Sentinels {
		s.await("a sentinel to know the others", func() bool {
			return strings.Contains(s.Do("SENTINEL", "REPLICAS", MasterName), "master-link-status ok") &&
				strings.Contains(s.Do("SENTINEL", "MASTER", MasterName),
					fmt.Sprint("num-other-sentinels ", sentinels-1))
		})
	}
	return g
}

func startSentinel(t testing.TB, password, config string) *Server {
	t.Helper()
	s := &Server{t: t, password: password, sentinel: true}
	s.arguments = func() []string {
		file := filepath.Join(s.dir, "sentinel.conf")
		if err := os.WriteFile(file, []byte(config), 0o600); err != nil {
			t.Fatal(err)
		}
		return []string{file, "--sentinel"}
	}
	return s.start()
}

// URL is the value for redis_url.
func (g *Group) URL() string {
	url := g.Sentinels[0].URL() + "?master_name=" + MasterName + "&password=" + g.Primary.password
	for _, s := range g.Sentinels[1:] {
		url += "&addr=" + s.Addr()
	}
	return url
}

func (s *Server) await(what string, done func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("timed out waiting for %s:\n%s", what, s.log())
		}
	}
}
