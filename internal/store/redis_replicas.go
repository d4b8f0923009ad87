package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// sentinelFailoverTime is ample for the sentinels to tell of a replica that they have promoted.
	sentinelFailoverTime = 10 * time.Second
	// waitRound is how often a waiting write checks how many replicas it still needs.
	waitRound = 250 * time.Millisecond
)

// write runs a script, and returns once Redis's replicas have what it wrote.
// The script answers nil if it did nothing. Else it answers the number of those
// replicas, and then what write returns.
func (s *redisStore) write(ctx context.Context, script *redis.Script, keys []string, args ...any) ([]string, error) {
	select {
	case s.writers <- struct{}{}:
		defer func() { <-s.writers }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	client, err := s.primary.client(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.primary.checkQuorum(); err != nil {
		return nil, err
	}
	if err := s.eviction.check(ctx, client); err != nil {
		return nil, err
	}
	// WAIT is about the writes of its own connection.
	conn := client.Conn()
	defer func() { _ = conn.Close() }()
	answer, err := s.runOn(ctx, conn, script, keys, args...).StringSlice()
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, conn, answer[0]); err != nil {
		return nil, fmt.Errorf("a replica of Redis has not confirmed the write: %w", err)
	}
	// The replica that was given up meanwhile may be the primary by now.
	if err := s.primary.checkQuorum(); err != nil {
		return nil, err
	}
	return answer[1:], nil
}

// confirm waits until the replicas have caught up, or are given up. Meanwhile a
// failover shows as an error: the connection is closed, or the probe refused.
func (s *redisStore) confirm(ctx context.Context, conn *redis.Conn, replicas string) error {
	for {
		wanted, err := strconv.Atoi(replicas)
		if err != nil || wanted == 0 {
			return err
		}
		confirmed, err := conn.Wait(ctx, wanted, waitRound).Result()
		if err != nil || confirmed >= int64(wanted) {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		answer, err := s.runOn(ctx, conn, replicasScript, nil).StringSlice()
		if err != nil {
			return err
		}
		replicas = answer[0]
	}
}
