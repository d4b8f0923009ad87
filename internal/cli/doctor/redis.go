package doctor

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/store"
)

const redisSubject Subject = "Redis"

func (d doctor) checkRedis(ctx context.Context) []Result {
	if d.Config.RedisURL == "" {
		return []Result{Subject("store").OK("embedded in data_dir, for one process")}
	}
	facts, err := store.InspectRedis(ctx, d.Config.RedisURL, d.Config.CAFile)
	unsafe, isUnsafe := errors.AsType[*store.UnsafeError](err)
	switch {
	case facts.Addr == "":
		return []Result{redisSubject.Fail("redis_url cannot be used",
			"docs/operations.md lists its forms.").Because(err)}
	case isUnsafe:
		return []Result{redisSubject.Fail(facts.Addr+" "+unsafe.Problem, unsafe.Remedy)}
	case err != nil:
		remedy := "Check the password and database in redis_url, and master_name for Sentinel. " +
			"Its user must be allowed scripts, and the keys planwarden:*."
		return []Result{redisSubject.Fail(facts.Addr+" cannot be used", Remedy(err, remedy)).Because(err)}
	}
	results := []Result{redisSubject.OK("%s accepts the login and runs scripts", facts.Addr)}
	results = append(results, judgeRedisAccess(facts)...)
	results = append(results, judgeMove(facts, d.Config.StoreFile())...)
	// Hosted services refuse CONFIG, but mostly allow INFO.
	if facts.Info == nil {
		return append(results, redisSubject.Skip("does not report its settings",
			"Check by hand that appendonly is yes, and maxmemory-policy is noeviction."))
	}
	return slices.Concat(results, judgeRedis(facts.Info), judgeSentinel(facts))
}

func judgeRedisAccess(facts store.RedisFacts) []Result {
	if len(facts.Denied) == 0 {
		return nil
	}
	remedy := "Add +" + strings.Join(facts.Denied, " +") + " and ~planwarden:* to its ACL rules."
	if facts.Sentinels == 0 && slices.Equal(facts.Denied, []string{"info"}) {
		return []Result{redisSubject.Warn(
			"refuses INFO, so no write waits for a replica, and eviction is not checked", remedy)}
	}
	return []Result{redisSubject.Fail("does not let the user run "+strings.Join(facts.Denied, ", "), remedy)}
}

// judgeMove reports what will happen to the embedded store in file, if there is one.
func judgeMove(facts store.RedisFacts, file string) []Result {
	_, err := os.Stat(file)
	switch {
	case facts.HalfMoved:
		return []Result{redisSubject.Fail("holds only a part of an embedded store, so it cannot be used",
			"Start the instance that began the move. To abandon the move, empty this Redis database.")}
	case err != nil:
		return nil
	case facts.Empty:
		return []Result{redisSubject.OK("is empty, so the next start moves the records of %s there", file)}
	}
	return []Result{redisSubject.Warn("is not empty, so the records of "+file+" are not moved there",
		store.NotEmptyRemedy)}
}

func judgeSentinel(facts store.RedisFacts) (results []Result) {
	if facts.Sentinels == 0 {
		return nil
	}
	if facts.Sentinels == 1 {
		results = append(results, redisSubject.Warn("is found through one sentinel, whose loss would hide a failover",
			"Add each of the others to redis_url, as &addr=HOST:PORT."))
	}
	switch replication := facts.Info["Replication"]; {
	case replication["connected_slaves"] == "0":
		results = append(results, redisSubject.Warn("has no replica to fail over to",
			"Start a replica, and check that it connects."))
	case replication["min_slaves_good_slaves"] == "":
		results = append(results, redisSubject.Warn(
			"still accepts writes when it is cut off from its replicas, and a failover loses those writes",
			"With two replicas or more, set `min-replicas-to-write 1` in each redis.conf."))
	}
	return results
}

// judgeRedis checks Redis's settings. info has the sections of INFO.
func judgeRedis(info map[string]map[string]string) (results []Result) {
	if info["Replication"]["role"] == "slave" {
		results = append(results, redisSubject.Fail("is a replica, which accepts no writes",
			"Point redis_url at the primary, or at the sentinels."))
	}
	if info["Cluster"]["cluster_enabled"] == "1" {
		results = append(results, redisSubject.Fail("is a Redis Cluster, which is not supported",
			"Point redis_url at a single Redis."))
	}
	if info["Persistence"]["aof_enabled"] != "1" {
		results = append(results, redisSubject.Warn(
			"keeps no append-only file, so a crash loses locks and the records of applies",
			"Set `appendonly yes` in redis.conf."))
	}
	policy := info["Memory"]["maxmemory_policy"]
	if unsafe := store.Eviction(info["Memory"]); unsafe != nil {
		results = append(results, redisSubject.Fail(unsafe.Problem, unsafe.Remedy))
	} else if strings.HasPrefix(policy, "allkeys") {
		results = append(results, redisSubject.Warn(
			"has maxmemory-policy "+policy+", so the service will refuse it once it gets a maxmemory",
			"Set `maxmemory-policy noeviction` in redis.conf."))
	}
	if len(results) == 0 {
		return []Result{redisSubject.OK("keeps an append-only file, and evicts none of planwarden's keys")}
	}
	return results
}
