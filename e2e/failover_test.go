package e2e

import (
	"fmt"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// failoverWorld has a Redis under Sentinel, and a request that is planned on both the primary and its replica.
func failoverWorld(t *testing.T, downAfter time.Duration) (*world, *redis.Group, *request, *latch) {
	t.Helper()
	costly(t)
	group := redis.StartGroup(t, 1, downAfter)
	top := fmt.Sprintf("poll: 1s\nredis_url: %q\nsecret_key: %s", group.URL(), secretKey)
	w := newWorld(t, setup{roots: []string{"web", "dns"}, embedded: true, top: top})
	l := newLatch(t)
	l.open()
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	w.deafen()
	return w, group, r, l
}

// applyWithoutReplica applies a request, and then empties its state, so that a second apply would have work.
func (r *request) applyWithoutReplica() {
	r.t.Helper()
	r.applied("/apply")
	r.status("apply", "success")
	r.states.Forget("web")
}

func TestAFailoverToAReplicaThatWasNotLive(t *testing.T) {
	t.Parallel()
	w, group, r, l := failoverWorld(t, 3*time.Second)
	thaw := group.Replica.Freeze()
	group.Primary.Do("CLIENT", "KILL", "TYPE", "replica")
	r.applyWithoutReplica()

	group.Primary.Stop()
	thaw()
	w.recoverFromLoss(r, l)
}

func TestAFailoverFromAPrimaryThatWasCutOff(t *testing.T) {
	t.Parallel()
	w, group, r, l := failoverWorld(t, time.Hour)
	group.Replica.CutOff()
	r.applyWithoutReplica()

	group.Sentinels[0].Do("SENTINEL", "FAILOVER", redis.MasterName)
	w.recoverFromLoss(r, l)
}
