package store

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"time"

	"go.etcd.io/bbolt"
)

func (s *embedded) Claim(ctx context.Context, name string, lease time.Duration) (Claim, bool, error) {
	// Most calls find nothing, so look with a read first. That does not delay the writer.
	due := false
	err := s.view(ctx, func(tx *bbolt.Tx) error {
		_, due = queue{tx, name}.longestDue(time.Now().UnixMicro())
		return nil
	})
	if err != nil || !due {
		return Claim{}, false, err
	}
	return s.claim(ctx, name, lease, queue.longestDue)
}

func (s *embedded) ClaimKey(ctx context.Context, name, key string, lease time.Duration) (Claim, bool, error) {
	return s.claim(ctx, name, lease, func(q queue, now int64) (string, bool) { return key, q.get(key).claimable(now) })
}

func (s *embedded) Due(ctx context.Context, name string) (keys []string, err error) {
	err = s.view(ctx, func(tx *bbolt.Tx) error {
		keys = slices.Collect(queue{tx, name}.due(time.Now().UnixMicro()))
		return nil
	})
	return keys, err
}

// claim takes the key that choose returns.
func (s *embedded) claim(
	ctx context.Context, name string, lease time.Duration, choose func(q queue, now int64) (string, bool),
) (Claim, bool, error) {
	claim := Claim{Queue: name, Token: rand.Text()}
	err := s.writer.update(ctx, func(tx *bbolt.Tx) error {
		q := queue{tx, name}
		now := time.Now().UnixMicro()
		key, due := choose(q, now)
		if !due {
			return errNothingToWrite
		}
		claim.Key = key
		claimed := slot{wake: never, leaseEnd: now + lease.Microseconds(), token: claim.Token}
		// A key whose lease ran out may have a wake-up that is not due yet.
		if wake := q.get(key).wake; wake > now {
			claimed.wake = wake
		}
		return q.put(key, claimed)
	})
	if errors.Is(err, errNothingToWrite) {
		return Claim{}, false, nil
	}
	if err != nil {
		return Claim{}, false, err
	}
	return claim, true, nil
}

func (s *embedded) Extend(ctx context.Context, claim Claim, lease time.Duration) error {
	return s.changeClaimed(ctx, claim, func(claimed slot) slot {
		claimed.leaseEnd = time.Now().Add(lease).UnixMicro()
		return claimed
	})
}

func (s *embedded) Finish(ctx context.Context, claim Claim, again time.Time) error {
	return s.changeClaimed(ctx, claim, func(claimed slot) slot {
		if again.IsZero() {
			return claimed.released(never)
		}
		return claimed.released(again.UnixMicro())
	})
}

func (s *embedded) changeClaimed(ctx context.Context, claim Claim, change func(slot) slot) error {
	return s.writer.update(ctx, func(tx *bbolt.Tx) error {
		q := queue{tx, claim.Queue}
		current := q.get(claim.Key)
		if !current.claimed() || current.token != claim.Token {
			return ErrClaimLost
		}
		return q.put(claim.Key, change(current))
	})
}

func (s *embedded) Waiting(ctx context.Context, name string) ([]string, error) {
	var keys []string
	err := s.view(ctx, func(tx *bbolt.Tx) error {
		now := time.Now().UnixMicro()
		for key, slot := range (queue{tx, name}).all() {
			if slot.wake != never || slot.leaseEnd <= now {
				keys = append(keys, key)
			}
		}
		return nil
	})
	return keys, err
}

func wakeAll(tx *bbolt.Tx, wakes []Wake) error {
	now := time.Now()
	for _, wake := range wakes {
		if wake.At.IsZero() {
			wake.At = now
		}
		q := queue{tx, wake.Queue}
		slot := q.get(wake.Key)
		slot.wake = min(slot.wake, wake.At.UnixMicro())
		if err := q.put(wake.Key, slot); err != nil {
			return err
		}
	}
	return nil
}
