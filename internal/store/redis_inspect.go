package store

import (
	"context"

	"github.com/redis/go-redis/v9"
)

// redisCommands are all that the store needs on the keys planwarden:*, as an ACL names them.
var redisCommands = []any{
	"eval", "evalsha", "select", "time", "info", "wait", "del",
	"hdel", "hget", "hmget", "hset",
	"zadd", "zcard", "zrange", "zrangebylex", "zrangebyscore", "zrem", "zrevrangebylex", "zscore",
}

// RedisFacts are what a Redis reports about itself.
type RedisFacts struct {
	// Addr is the primary's.
	Addr string
	// Sentinels counts those in the URL.
	Sentinels int
	// Denied lists the commands that the store needs and the user may not run. Redis before 7 reports none.
	Denied []string
	// Empty is true if Redis has no records.
	Empty bool
	// HalfMoved is true while a MoveToRedis is not finished.
	HalfMoved bool
	// Info has the sections of INFO, and is nil where that is refused.
	Info map[string]map[string]string
}

// InspectRedis connects as OpenRedis does, and writes nothing. Addr is set even with an error, unless url is unusable.
func InspectRedis(ctx context.Context, url string, caFiles ...string) (RedisFacts, error) {
	s, err := openRedis(url, caFiles)
	if err != nil {
		return RedisFacts{}, err
	}
	defer func() { _ = s.Close() }()
	client, err := s.primary.client(ctx)
	facts := RedisFacts{Addr: s.primary.addr(), Sentinels: len(s.primary.address.sentinels)}
	if err != nil {
		return facts, err
	}
	facts.Denied, err = deniedScript.Run(ctx, client, []string{heartbeatKey}, redisCommands...).StringSlice()
	if err != nil {
		return facts, err
	}
	// Any other error here comes from a denied command, or shows again below.
	facts.Empty, err = IsEmpty(ctx, s)
	facts.HalfMoved = redis.HasErrorPrefix(err, "MOVING")

	facts.Info, err = readInfo(client.InfoMap(ctx))
	return facts, err
}
