package proxmox

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// statusLag is longer than the ten seconds between a node's reports on its guests.
	statusLag = 15 * time.Second
	// readTimeout is the timeout of one call. Proxmox itself gives a guest agent three seconds.
	readTimeout = 5 * time.Second
)

// Health describes a guest's condition in phrases such as "is running". They contain no names except the expected
// pool.
type Health struct {
	Good, Bad, Unchecked []string
	// booting is set when the guest may only need more time to start.
	booting bool
}

// Examine compares guests with what their code specifies. It waits up to wait for a guest agent to answer. It returns
// an error if the cluster does not answer.
func (c *Client) Examine(ctx context.Context, wishes []cluster.DesiredGuest, wait time.Duration) ([]Health, error) {
	found := make([]Health, len(wishes))
	began := time.Now()
	for round := 1; ; round++ {
		limited, cancel := context.WithTimeout(ctx, readTimeout)
		guests, err := c.Guests(limited)
		cancel()
		if err != nil && round == 1 {
			return nil, err
		}
		inParallel(wishes, func(i int, wish cluster.DesiredGuest) {
			if round == 1 || err == nil && len(found[i].Bad) > 0 {
				found[i] = c.examine(ctx, wish, guests)
			}
		})
		left := retryPeriod(found, wait) - time.Since(began)
		if left <= 0 {
			return found, nil
		}
		if !retry.Sleep(ctx, min(left, time.Duration(min(round, 10))*300*time.Millisecond)) {
			return nil, ctx.Err()
		}
	}
}

// retryPeriod returns how long it is worth checking the guests again, given the results so far.
func retryPeriod(found []Health, wait time.Duration) (limit time.Duration) {
	for _, health := range found {
		if health.booting {
			return wait
		} else if len(health.Bad) > 0 {
			limit = min(wait, statusLag)
		}
	}
	return limit
}

func (c *Client) examine(ctx context.Context, wish cluster.DesiredGuest, guests map[int64]cluster.Guest) (h Health) {
	ctx, cancel := context.WithTimeout(ctx, 2*readTimeout)
	defer cancel()
	g, listed := guests[wish.VMID]
	if wish.VMID == 0 {
		return Health{Unchecked: []string{"everything, since its VMID is not known"}}
	} else if !listed {
		return c.examineUnlisted(ctx, wish)
	}
	if wish.Runs && g.Status == cluster.Running {
		h.Good = append(h.Good, "is running")
	} else if wish.Runs {
		h.Bad = append(h.Bad, "is not running")
	}
	if wish.Pool != "" {
		c.examinePool(ctx, &h, wish.Pool, g)
	}
	if wish.Agent && g.Status == cluster.Running {
		c.examineAgent(ctx, &h, g)
	}
	if len(h.Good)+len(h.Bad) == 0 {
		h.Good = []string{"exists"}
	}
	return h
}

func (c *Client) examineUnlisted(ctx context.Context, wish cluster.DesiredGuest) Health {
	if taken, err := c.Taken(ctx, wish.VMID); err == nil && !taken {
		return Health{Bad: []string{"is not in the cluster"}}
	}
	if wish.Pool != "" {
		// A token with VM.Audit on the pool would see the guest if it were in the pool.
		if can, _ := c.Can(ctx, "/pool/"+wish.Pool, "VM.Audit"); can {
			return Health{Bad: []string{"is not in the pool " + wish.Pool}}
		}
	}
	return Health{Unchecked: []string{"everything, since planwarden's token cannot see it"}}
}

func (c *Client) examinePool(ctx context.Context, h *Health, pool string, g cluster.Guest) {
	visible := g.Pool != ""
	if !visible {
		visible, _ = c.Can(ctx, "/pool/"+pool, "Pool.Audit") // Without an answer it counts as hidden.
	}
	switch {
	case g.Pool == pool:
		h.Good = append(h.Good, "is in the pool "+pool)
	case visible:
		h.Bad = append(h.Bad, "is not in the pool "+pool)
	default:
		h.Unchecked = append(h.Unchecked, "its pool, since the token lacks Pool.Audit")
	}
}

func (c *Client) examineAgent(ctx context.Context, h *Health, g cluster.Guest) {
	switch answers, err := c.ping(ctx, g); {
	case answers:
		h.Good = append(h.Good, "has an agent that answers")
	case err == nil:
		h.Bad = append(h.Bad, "has an agent that does not answer")
		h.booting = true
	case errors.Is(err, errAgentForbidden):
		h.Unchecked = append(h.Unchecked, "its agent, since the token lacks VM.GuestAgent.Audit")
	default:
		h.Unchecked = append(h.Unchecked, "its agent, since the cluster could not forward the query")
	}
}
