package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	sentinelPoll    = 250 * time.Millisecond
	sentinelTimeout = 2 * time.Second
)

// primary has the client of the Redis that takes writes.
//
// It polls all sentinels itself. go-redis's failover client listens to only one,
// and needs SUBSCRIBE there, which the documented ACL does not grant. With it,
// TestAFailoverLosesNoAcknowledgedCommit loses a commit to the former primary;
// given that right too, it still stalls for 40 seconds when its sentinel hangs.
type primary struct {
	at address
	// asked is closed once the sentinels have had their first chance to answer.
	asked chan struct{}
	stop  func()

	mu      sync.Mutex
	current *redis.Client
	// trouble is why there is no current client.
	trouble error
}

func findPrimary(at address) *primary {
	p := &primary{at: at, asked: make(chan struct{}), stop: func() {}}
	if at.masterName == "" {
		p.use(at.options.Addr, nil)
		close(p.asked)
		return p
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { p.watch(ctx) })
	p.stop = func() {
		cancel()
		watching.Wait()
	}
	return p
}

func (p *primary) client(ctx context.Context) (*redis.Client, error) {
	select {
	case <-p.asked:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil, p.trouble
	}
	return p.current, nil
}

// address is the primary's, or the first sentinel's until that is known.
func (p *primary) address() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return p.at.sentinels[0].Addr
	}
	return p.current.Options().Addr
}

func (p *primary) close() error {
	p.stop()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil
	}
	return p.current.Close()
}

// use turns to the primary at addr, and so cuts off every call to the former
// one. While the sentinels are in trouble, the last that they named stays.
func (p *primary) use(addr string, trouble error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.trouble = trouble; trouble != nil || p.current != nil && p.current.Options().Addr == addr {
		return
	}
	if p.current != nil {
		_ = p.current.Close()
	}
	options := p.at.options
	options.Addr = addr
	p.current = redis.NewClient(withLoginCheck(options))
}

func (p *primary) watch(ctx context.Context) {
	var sentinels []*redis.SentinelClient
	for _, options := range p.at.sentinels {
		sentinel := redis.NewSentinelClient(withLoginCheck(options))
		defer func() { _ = sentinel.Close() }()
		sentinels = append(sentinels, sentinel)
	}
	p.use(p.poll(ctx, sentinels))
	close(p.asked)
	for retry.Sleep(ctx, sentinelPoll) {
		p.use(p.poll(ctx, sentinels))
	}
}

type vote struct {
	addr string
	err  error
}

// poll returns the address that most sentinels give. A tie changes nothing.
func (p *primary) poll(ctx context.Context, sentinels []*redis.SentinelClient) (addr string, err error) {
	votes := make(chan vote, len(sentinels))
	for _, sentinel := range sentinels {
		go func() { votes <- ask(ctx, sentinel, p.at.masterName) }()
	}
	counts, current := map[string]int{}, p.address()
	for range sentinels {
		v := <-votes
		if v.err != nil {
			err = cmp.Or(err, v.err)
			continue
		}
		counts[v.addr]++
		if n := counts[v.addr]; n > len(sentinels)/2 {
			return v.addr, nil
		} else if n > counts[addr] || n == counts[addr] && v.addr == current {
			addr = v.addr
		}
	}
	if addr == "" {
		return "", fmt.Errorf("no sentinel names the primary: %w", err)
	}
	return addr, nil
}

func ask(ctx context.Context, sentinel *redis.SentinelClient, masterName string) vote {
	ctx, cancel := context.WithTimeout(ctx, sentinelTimeout)
	defer cancel()
	parts, err := sentinel.GetMasterAddrByName(ctx, masterName).Result()
	switch {
	case err != nil && !errors.Is(err, redis.Nil):
		return vote{err: err}
	case len(parts) != 2:
		return vote{err: fmt.Errorf("%q is not monitored there (check master_name in redis_url)", masterName)}
	}
	return vote{addr: net.JoinHostPort(parts[0], parts[1])}
}
