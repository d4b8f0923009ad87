package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/store"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// failoverWorld has a Redis under Sentinel, and a request that is planned on both the primary and its replica.
func failoverWorld(t *testing.T, downAfter time.Duration) (*world, *redis.Group, *request, *latch) {
	t.Helper()
	testbed.Costly(t)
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

// The other instance has not seen the lost writes, and takes the store's counter past the first one's mark.
func TestLostWritesAreNoticedAfterAnotherInstanceHasMovedOn(t *testing.T) {
	t.Parallel()
	w, group, _, _ := failoverWorld(t, time.Hour)
	group.Replica.CutOff()
	eventually(t, "a freeze that the replica lacks", func() bool {
		return w.inFolder("", "", "freeze", "set", "**", "--reason", "maintenance").Run() == nil
	})
	w.service.kill()
	lost := generationCounter(t, group.Primary)

	group.Sentinels[0].Do("SENTINEL", "FAILOVER", redis.MasterName)
	eventually(t, "the failover", func() bool {
		return strings.Contains(group.Replica.Do("INFO", "replication"), "role:master")
	})
	group.Primary.Stop()
	other := w.startReplica(w.config())
	other.awaitReadiness(http.StatusOK)
	eventually(t, "the counter to pass the mark", func() bool { return generationCounter(t, group.Replica) > lost })

	w.service.start()
	eventually(t, "the loss to be noticed", func() bool { return holds(w.service.log(), "the store has lost records") })
}

func generationCounter(t *testing.T, server *redis.Server) int64 {
	t.Helper()
	opened, err := store.OpenRedis(server.URL())
	must(t, err)
	defer func() { must(t, opened.Close()) }()
	counter, err := record.View(t.Context(), opened, func(tx *record.Tx) int64 { return tx.Generation().Counter })
	must(t, err)
	return counter
}
