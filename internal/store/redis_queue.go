package store

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

func (s *redisStore) Claim(ctx context.Context, queue string, lease time.Duration) (Claim, bool, error) {
	return s.claim(ctx, claimScript, queue, "", lease)
}

func (s *redisStore) ClaimKey(ctx context.Context, queue, key string, lease time.Duration) (Claim, bool, error) {
	return s.claim(ctx, claimKeyScript, queue, key, lease)
}

func (s *redisStore) Due(ctx context.Context, queue string) ([]string, error) {
	keys, err := s.run(ctx, dueScript, queueKeys(queue)).StringSlice()
	return keys, s.wrap("list what is due in "+queue, err)
}

func (s *redisStore) claim(
	ctx context.Context, script *redis.Script, queue, key string, lease time.Duration,
) (Claim, bool, error) {
	token := rand.Text()
	keys, err := s.write(ctx, script, queueKeys(queue), token, lease.Microseconds(), key)
	if errors.Is(err, redis.Nil) {
		return Claim{}, false, nil
	}
	if err != nil {
		return Claim{}, false, s.wrap("claim from "+queue, err)
	}
	return Claim{Queue: queue, Key: keys[0], Token: token}, true, nil
}

func (s *redisStore) Extend(ctx context.Context, claim Claim, lease time.Duration) error {
	return s.changeClaimed(ctx, "extend", extendScript, claim, lease.Microseconds())
}

func (s *redisStore) Finish(ctx context.Context, claim Claim, again time.Time) error {
	if again.IsZero() {
		return s.changeClaimed(ctx, "finish", finishScript, claim, "")
	}
	return s.changeClaimed(ctx, "finish", finishScript, claim, delay(again))
}

// changeClaimed waits for no replica: if the change is lost, the key only has one more turn.
func (s *redisStore) changeClaimed(ctx context.Context, verb string, script *redis.Script, claim Claim, arg any) error {
	held, err := s.run(ctx, script, queueKeys(claim.Queue), claim.Key, claim.Token, arg).Bool()
	if err == nil && !held {
		return ErrClaimLost
	}
	return s.wrap(verb+" the claim on "+claim.Key, err)
}

func (s *redisStore) Waiting(ctx context.Context, queue string) ([]string, error) {
	keys, err := s.run(ctx, waitingScript, queueKeys(queue)).StringSlice()
	return sortedSet(keys), s.wrap("list the queue "+queue, err)
}

// delay gives a time as microseconds from now, so that our clock need not agree with Redis's.
func delay(at time.Time) int64 {
	if at.IsZero() {
		return 0
	}
	return time.Until(at).Microseconds()
}
