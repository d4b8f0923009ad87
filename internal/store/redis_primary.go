package store

import (
	"context"
	"sync"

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
}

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

// follow switches to the primary that the sentinels name. While none answers, the last one stays.
func (p *primary) follow(ctx context.Context, sentinels sentinels) {
	addr, err := sentinels.vote(ctx, p.addr())
	if err == nil {
		p.switchTo(addr)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.err = err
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
	}
	options := p.address.options
	options.Addr = addr
	p.current = redis.NewClient(withLoginCheck(options))
}
