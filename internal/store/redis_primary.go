package store

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/planwarden/planwarden/internal/support/retry"
)

// primary has the client of the Redis that takes writes, and replaces it after a failover.
type primary struct {
	address address
	// ready is closed once the sentinels, if there are any, have been asked for the first time.
	ready        chan struct{}
	stopWatching func()

	mu      sync.Mutex
	current *redis.Client
	// err is why there is no current client.
	err error
	// lastQuorum is when at least half of the sentinels last named the current primary.
	lastQuorum time.Time
}

var errNoQuorum = errors.New("fewer than half of the sentinels name this primary, so another may have replaced it " +
	"(start the sentinels in redis_url, or fix the network to them)")

func findPrimary(address address) *primary {
	p := &primary{address: address, ready: make(chan struct{}), stopWatching: func() {}}
	if address.masterName == "" {
		p.switchTo(address.options.Addr)
		close(p.ready)
		return p
	}
	ctx, cancel := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { p.watch(ctx) })
	p.stopWatching = func() {
		cancel()
		watching.Wait()
	}
	return p
}

func (p *primary) client(ctx context.Context) (*redis.Client, error) {
	select {
	case <-p.ready:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil, p.err
	}
	return p.current, nil
}

// checkQuorum fails if the sentinels could have promoted a replica without our knowing.
// Other instances would then write there, and both sides could start an apply on one state.
func (p *primary) checkQuorum() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.address.masterName != "" && time.Since(p.lastQuorum) > quorumLasts {
		return errNoQuorum
	}
	return nil
}

// addr is the primary's host and port, or the first sentinel's until those are known.
func (p *primary) addr() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return p.address.sentinels[0].Addr
	}
	return p.current.Options().Addr
}

func (p *primary) close() error {
	p.stopWatching()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current == nil {
		return nil
	}
	return p.current.Close()
}

func (p *primary) watch(ctx context.Context) {
	sentinels := connectSentinels(p.address)
	defer sentinels.close()
	p.follow(ctx, sentinels)
	close(p.ready)
	for retry.Sleep(ctx, sentinelPoll) {
		p.follow(ctx, sentinels)
	}
}

// follow switches to the primary that the sentinels name. While none answers, the last one stays for reads.
func (p *primary) follow(ctx context.Context, sentinels sentinels) {
	addr, quorum, err := sentinels.vote(ctx, p.addr())
	if err == nil {
		p.switchTo(addr)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = err
	if quorum {
		p.lastQuorum = time.Now()
	}
}

// switchTo makes addr the primary, and cuts off every call to a former one.
func (p *primary) switchTo(addr string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.current != nil {
		if p.current.Options().Addr == addr {
			return
		}
		_ = p.current.Close()
		p.lastQuorum = time.Time{}
	}
	options := p.address.options
	options.Addr = addr
	p.current = redis.NewClient(withLoginCheck(options))
}
