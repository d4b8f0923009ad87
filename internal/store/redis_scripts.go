package store

import (
	"context"
	"embed"

	"github.com/redis/go-redis/v9"
)

// The layout in Redis.
const (
	recordPrefix  = "planwarden:record:" // + key: a hash of version and value
	indexKey      = "planwarden:index"   // every record's key, in lexical order
	queuePrefix   = "planwarden:queue:"  // see queueKeys
	queueNamesKey = "planwarden:queues"  // the name of every queue that has had a wake-up
	heartbeatKey  = "planwarden:pulse"   // see lua/heartbeat.lua
	moveKey       = "planwarden:move"    // see lua/move_begin.lua
)

// queueKeys names a queue's wake-up times, lease ends and claim tokens.
func queueKeys(queue string) []string {
	base := queuePrefix + queue
	return []string{base + ":due", base + ":leases", base + ":tokens"}
}

var (
	//go:embed lua
	luaFiles embed.FS

	getScript        = script("common", "guard", "get")
	listScript       = script("common", "guard", "list")
	snapshotScript   = script("common", "guard", "snapshot")
	commitScript     = script("common", "guard", "heartbeat", "commit")
	claimScript      = script("common", "guard", "heartbeat", "claim")
	claimKeyScript   = script("common", "guard", "heartbeat", "claim_key")
	dueScript        = script("common", "guard", "heartbeat", "due")
	extendScript     = script("common", "guard", "heartbeat", "extend")
	finishScript     = script("common", "guard", "finish")
	waitingScript    = script("common", "guard", "heartbeat", "waiting")
	pingScript       = script("common", "guard", "heartbeat", "ping")
	replicasScript   = script("common", "heartbeat", "ping")
	beginMoveScript  = script("common", "heartbeat", "move_begin")
	finishMoveScript = script("common", "guard", "heartbeat", "move_finish")
	deniedScript     = script("denied")
)

// script joins files of the folder lua into one script.
func script(parts ...string) *redis.Script {
	var source []byte
	for _, name := range parts {
		part, err := luaFiles.ReadFile("lua/" + name + ".lua")
		if err != nil {
			panic(err)
		}
		source = append(source, part...)
	}
	return redis.NewScript(string(source))
}

// run runs a script on the primary, and waits for no replica.
func (s *redisStore) run(ctx context.Context, script *redis.Script, keys []string, args ...any) *redis.Cmd {
	client, err := s.primary.client(ctx)
	if err != nil {
		return redis.NewCmdResult(nil, err)
	}
	return s.runOn(ctx, client, script, keys, args...)
}

// runOn appends the keys and the arguments that lua/common.lua takes.
func (s *redisStore) runOn(
	ctx context.Context, on redis.Scripter, script *redis.Script, keys []string, args ...any,
) *redis.Cmd {
	keys = append(keys, heartbeatKey, moveKey)
	args = append(args, s.failoverTime.Microseconds(), s.moveID)
	return script.Run(ctx, on, keys, args...)
}
