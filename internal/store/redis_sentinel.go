package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	sentinelPoll    = 250 * time.Millisecond
	sentinelTimeout = 2 * time.Second
	// quorumLasts is how long writes go on after the last vote that had a quorum.
	quorumLasts = 5 * time.Second
)

// sentinels find the primary by a vote.
//
// go-redis's failover client listens to only one sentinel, and needs SUBSCRIBE
// there, which the documented ACL does not grant. With that client,
// TestAFailoverLosesNoAcknowledgedCommit loses a commit to the former primary.
// Given every right, it can still stall for 40 seconds when a sentinel hangs.
type sentinels struct {
	masterName string
	clients    []*redis.SentinelClient
}

func connectSentinels(address address) sentinels {
	s := sentinels{masterName: address.masterName}
	for _, options := range address.sentinels {
		s.clients = append(s.clients, redis.NewSentinelClient(withLoginCheck(options)))
	}
	return s
}

func (s sentinels) close() {
	for _, client := range s.clients {
		_ = client.Close() // Nothing is written to a sentinel.
	}
}

// vote returns the address that most sentinels give for the primary. In a tie, current wins.
// It has a quorum if at least half of them gave it, since the rest cannot promote a replica.
func (s sentinels) vote(ctx context.Context, current string) (addr string, quorum bool, err error) {
	type answer struct {
		addr string
		err  error
	}
	answers := make(chan answer, len(s.clients))
	for _, client := range s.clients {
		go func() {
			addr, err := s.ask(ctx, client)
			answers <- answer{addr, err}
		}()
	}

	var leader string
	var firstErr error
	votes := map[string]int{}
	for range s.clients {
		answer := <-answers
		if answer.err != nil {
			firstErr = cmp.Or(firstErr, answer.err)
			continue
		}
		votes[answer.addr]++
		count := votes[answer.addr]
		// A majority need not wait for a sentinel that hangs.
		if count > len(s.clients)/2 {
			return answer.addr, true, nil
		}
		if count > votes[leader] || count == votes[leader] && answer.addr == current {
			leader = answer.addr
		}
	}
	if leader == "" {
		return "", false, fmt.Errorf("no sentinel names the primary: %w", firstErr)
	}
	return leader, 2*votes[leader] >= len(s.clients), nil
}

func (s sentinels) ask(ctx context.Context, client *redis.SentinelClient) (addr string, err error) {
	ctx, cancel := context.WithTimeout(ctx, sentinelTimeout)
	defer cancel()
	hostAndPort, err := client.GetMasterAddrByName(ctx, s.masterName).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return "", err
	}
	if len(hostAndPort) != 2 {
		return "", fmt.Errorf("%q is not monitored there (check master_name in redis_url)", s.masterName)
	}
	return net.JoinHostPort(hostAndPort[0], hostAndPort[1]), nil
}
