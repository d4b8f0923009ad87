package doctor

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/store"
)

func TestJudgeRedis(t *testing.T) {
	for _, c := range []struct {
		aof, policy, maxmemory, role string
		want                         Status
	}{
		{"1", "noeviction", "1000", "master", OK},
		{"1", "volatile-lru", "1000", "master", OK},
		{"0", "noeviction", "0", "master", Warning},
		{"1", "allkeys-lru", "0", "master", Warning},
		{"1", "allkeys-lru", "1000", "master", Failed},
		{"1", "noeviction", "0", "slave", Failed},
	} {
		got := judgeRedis(map[string]map[string]string{
			"Persistence": {"aof_enabled": c.aof}, "Memory": {"maxmemory_policy": c.policy, "maxmemory": c.maxmemory},
			"Replication": {"role": c.role},
		})
		if len(got) != 1 || got[0].Status != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestJudgeMove(t *testing.T) {
	present := t.TempDir()
	absent := filepath.Join(present, "planwarden.db")
	if got := judgeMove(store.RedisFacts{}, absent); len(got) > 0 {
		t.Errorf("with no file, got %+v", got)
	}
	for _, c := range []struct {
		facts store.RedisFacts
		file  string
		want  Status
	}{
		{store.RedisFacts{Empty: true}, present, OK},
		{store.RedisFacts{}, present, Warning},
		{store.RedisFacts{HalfMoved: true}, absent, Failed},
	} {
		if got := judgeMove(c.facts, c.file); len(got) != 1 || got[0].Status != c.want {
			t.Errorf("%+v: got %+v", c, got)
		}
	}
}

func TestJudgeRedisAccessAndSentinel(t *testing.T) {
	replication := func(replicas, good string) map[string]map[string]string {
		return map[string]map[string]string{
			"Replication": {"connected_slaves": replicas, "min_slaves_good_slaves": good},
		}
	}
	for _, c := range []struct {
		facts  store.RedisFacts
		want   Status
		remedy string
	}{
		{store.RedisFacts{Info: replication("0", "")}, OK, ""},
		{store.RedisFacts{Sentinels: 3, Info: replication("2", "2")}, OK, ""},
		{store.RedisFacts{Denied: []string{"info"}}, Warning, "+info"},
		{store.RedisFacts{Denied: []string{"wait", "zadd"}}, Failed, "+wait +zadd"},
		{store.RedisFacts{Sentinels: 3, Denied: []string{"info"}, Info: replication("2", "2")}, Failed, "+info"},
		{store.RedisFacts{Sentinels: 1, Info: replication("2", "2")}, Warning, "&addr="},
		{store.RedisFacts{Sentinels: 3, Info: replication("0", "")}, Warning, "Start a replica"},
		{store.RedisFacts{Sentinels: 3, Info: replication("2", "")}, Warning, "min-replicas-to-write"},
	} {
		got := append(judgeRedisAccess(c.facts), judgeSentinel(c.facts)...)
		if c.want == OK && len(got) > 0 ||
			c.want != OK && (len(got) != 1 || got[0].Status != c.want || !strings.Contains(got[0].Remedy, c.remedy)) {
			t.Errorf("%+v: got %+v", c.facts, got)
		}
	}
}
