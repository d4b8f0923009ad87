package store_test

import (
	"context"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

func TestOutagesAreNoticedAndUseUpNoLease(t *testing.T) {
	t.Parallel()
	const lease = 2 * time.Second
	setting := func(name string, bad, good any) func(*redis.Server) func() {
		return func(server *redis.Server) func() {
			server.Do("CONFIG", "SET", name, bad)
			return func() { server.Do("CONFIG", "SET", name, good) }
		}
	}
	for why, outage := range map[string]func(*redis.Server) (end func()){
		"connection refused": func(server *redis.Server) func() {
			server.Stop()
			return server.Restart
		},
		"out of memory":  setting("maxmemory", 1, 0),
		"fewer replicas": setting("min-replicas-to-write", 1, 0),
		"read-only": func(server *redis.Server) func() {
			server.Do("REPLICAOF", "127.0.0.1", 0)
			return func() { server.Do("REPLICAOF", "NO", "ONE") }
		},
	} {
		t.Run(why, func(t *testing.T) {
			t.Parallel()
			server := redis.Start(t)
			s := openRedis(t, server.URL())
			s.wake("alive", 0)
			alive := s.claims("alive", lease)
			s.wake("dead", 0)
			s.claims("dead", lease)

			end := outage(server)
			for began := time.Now(); time.Since(began) < lease+time.Second; time.Sleep(100 * time.Millisecond) {
				change := putting("k", nil)
				change.Delete = []string{"other"}
				s.fails(s.Commit(s.ctx, change), "commit")
				s.fails(s.Ping(s.ctx), why)
				_, _, _ = s.Claim(s.ctx, "idle", lease)
			}
			end()
			s.eventually("Redis to be back", s.writable)
			s.lists("")
			s.claims("", long)

			s.is(nil, s.Extend(s.ctx, alive, long))
			s.eventually("the dead worker's key to pass on", func() bool {
				claim, _, _ := s.Claim(s.ctx, "q", long)
				return claim.Key == "dead"
			})
		})
	}
}

func TestAnIdleRedisIsNotWritten(t *testing.T) {
	t.Parallel()
	server := redis.Start(t)
	s := openRedis(t, server.URL())
	s.wake("later", time.Hour)
	before := server.Do("HGETALL", "planwarden:pulse")
	time.Sleep(200 * time.Millisecond)
	if s.claims("", long); server.Do("HGETALL", "planwarden:pulse") != before {
		t.Error("a look at an empty queue wrote to Redis")
	}
}

func TestACommitWaitsForAReplicaButNotForEver(t *testing.T) {
	t.Parallel()
	primary := redis.Start(t)
	s, replica := openRedis(t, leastUser(t, primary)), primary.Replica()
	s.put("before", "v")

	// It is given up some seconds after its last word.
	thaw := replica.Freeze()
	soon, cancel := context.WithTimeout(s.ctx, 300*time.Millisecond)
	defer cancel()
	if s.Commit(soon, putting("unconfirmed", nil)) == nil {
		t.Error("a commit was acknowledged that no replica has")
	}
	s.put("while it hangs", "v")
	thaw()
	replica.Stop()
	s.put("while it is down", "v")
}

func TestSentinelGoesOnWithoutAReplica(t *testing.T) {
	t.Parallel()
	group := redis.StartGroup(t, 1, long)
	s := openRedis(t, group.URL())
	s.wake("k", 0)
	claim := s.claims("k", 2*time.Second)
	group.Replica.Stop()
	s.put("alone", "v")
	s.claims("", long)
	s.is(nil, s.Finish(s.ctx, claim, time.Time{}))
}

// An instance on the small side of a split network reaches the old primary, and one sentinel of three.
func TestNothingIsWrittenWhileMostSentinelsAreOutOfReach(t *testing.T) {
	t.Parallel()
	testbed.Costly(t) // It waits for a replica to be given up.
	group := redis.StartGroup(t, 3, long)
	s := openRedis(t, group.URL())
	group.Sentinels[0].Freeze()
	s.put("with two sentinels", "v")

	group.Replica.CutOff()
	thaw := group.Sentinels[1].Freeze()
	s.fails(s.Commit(s.ctx, putting("waiting for the replica", nil)), "fewer than half of the sentinels")
	s.fails(s.Commit(s.ctx, putting("later", nil)), "fewer than half of the sentinels")
	if s.get("later").Version != 0 {
		t.Error("a refused commit was made")
	}
	thaw()
	s.eventually("writes to go on", s.writable)
}

func TestAFailoverLosesNoAcknowledgedCommit(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		sentinels int
		downAfter time.Duration
		fail      func(*redis.Group)
	}{
		// The old primary goes on taking writes, which nobody will ever see.
		"on request": {1, long, func(g *redis.Group) { g.Sentinels[0].Do("SENTINEL", "FAILOVER", redis.MasterName) }},
		"the machine of the primary and a sentinel hangs": {3, 3 * time.Second, func(g *redis.Group) {
			g.Primary.Freeze()
			g.Sentinels[0].Freeze()
		}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			group := redis.StartGroup(t, c.sentinels, c.downAfter)
			s := openRedis(t, leastSentinelUser(t, group))
			promoted := openRedis(t, group.Replica.URL())
			s.wake("k", 0)
			claim := s.claims("k", long)

			var acknowledged sync.Map
			var last atomic.Pointer[string]
			writing, stop := context.WithCancel(s.ctx)
			var writer sync.WaitGroup
			writer.Go(func() {
				for i := 0; writing.Err() == nil; i++ {
					key := strconv.Itoa(i)
					after := promoted.writable()
					if s.Commit(s.ctx, putting(key, nil)) == nil {
						if acknowledged.Store(key, true); after {
							last.Store(&key)
						}
					}
					time.Sleep(20 * time.Millisecond)
				}
			})
			defer writer.Wait()
			defer stop()
			s.eventually("a first commit", func() bool {
				_, ok := acknowledged.Load("0")
				return ok
			})
			c.fail(group)
			s.eventually("a commit to the new primary", func() bool { return last.Load() != nil })

			for key := range acknowledged.Range {
				if promoted.get(key.(string)).Version == 0 {
					t.Errorf("the commit %s is lost", key)
				}
			}
			s.is(nil, s.Extend(s.ctx, claim, long))
			s.is(store.ErrConflict, s.Commit(s.ctx, store.Change{Expect: map[string]int64{"0": 0}}))
		})
	}
}
