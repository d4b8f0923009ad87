package store

import (
	"context"
	"strings"

	"github.com/redis/go-redis/v9"
)

// redisCommands are all that the store needs on the keys planwarden:*, as an ACL names them.
const redisCommands = "eval evalsha select time info wait del hdel hget hmget hset zadd zcard zrange zrangebylex zrangebyscore zrem zrevrangebylex zscore"

// RedisFacts are what a Redis tells of itself.
type RedisFacts struct {
	// Addr is the primary's.
	Addr string
	// Sentinels counts those in the URL.
	Sentinels int
	// Denied lists those of redisCommands that the user may not run. A Redis before 7 does not tell.
	Denied []string
	// Empty is true if Redis has no records, and HalfMoved while a MoveToRedis is not finished.
	Empty, HalfMoved bool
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
	facts := RedisFacts{Addr: s.primary.address(), Sentinels: len(s.primary.at.sentinels)}
	if err != nil {
		return facts, err
	}
	var commands []any
	for command := range strings.FieldsSeq(redisCommands) {
		commands = append(commands, command)
	}
	if facts.Denied, err = deniedScript.Run(ctx, client, []string{heartbeatKey}, commands...).StringSlice(); err != nil {
		return facts, err
	}
	facts.Empty, err = IsEmpty(ctx, s)
	facts.HalfMoved = redis.HasErrorPrefix(err, "MOVING")
	facts.Info, err = readInfo(client.InfoMap(ctx))
	return facts, err
}
