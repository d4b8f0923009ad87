package proxmox

import (
	"context"
	"errors"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	// statusLag outlasts the ten seconds in which a node reports on its guests.
	statusLag = 15 * time.Second
	// lookLimit bounds one call. Proxmox itself gives an agent three seconds.
	lookLimit = 5 * time.Second
)

// Health is how a guest was found, in phrases such as "is running". They name nothing but the wish's own pool.
type Health struct {
	Good, Bad, Unchecked []string
	// booting is set when all that is wrong may only take time.
	booting bool
}

// Examine holds guests against what the code wants of them. It gives an agent
// until wait has passed. The error is that of a cluster which does not answer.
func (c *Client) Examine(ctx context.Context, wishes []cluster.Wish, wait time.Duration) ([]Health, error) {
	found, began := make([]Health, len(wishes)), time.Now()
	for round := 1; ; round++ {
		limited, cancel := context.WithTimeout(ctx, lookLimit)
		guests, err := c.Guests(limited)
		if cancel(); err != nil && round == 1 {
			return nil, err
		}
		sideBySide(wishes, func(i int, wish cluster.Wish) {
			if round == 1 || err == nil && len(found[i].Bad) > 0 {
				found[i] = c.examine(ctx, wish, guests)
			}
		})
		left := patience(found, wait) - time.Since(began)
		if left <= 0 {
			return found, nil
		}
		if !retry.Sleep(ctx, min(left, time.Duration(min(round, 10))*300*time.Millisecond)) {
			return nil, ctx.Err()
		}
	}
}

// patience is how long it is worth looking at guests that were found so.
func patience(found []Health, wait time.Duration) (limit time.Duration) {
	for _, health := range found {
		if health.booting {
			return wait
		} else if len(health.Bad) > 0 {
			limit = min(wait, statusLag)
		}
	}
	return limit
}

func (c *Client) examine(ctx context.Context, wish cluster.Wish, guests map[int64]cluster.Guest) (h Health) {
	ctx, cancel := context.WithTimeout(ctx, 2*lookLimit)
	defer cancel()
	g, listed := guests[wish.VMID]
	if wish.VMID == 0 {
		return Health{Unchecked: []string{"anything, since its VMID is not known"}}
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

func (c *Client) examineUnlisted(ctx context.Context, wish cluster.Wish) Health {
	if taken, err := c.Taken(ctx, wish.VMID); err == nil && !taken {
		return Health{Bad: []string{"is not in the cluster"}}
	}
	if wish.Pool != "" {
		// Whoever audits a pool's guests would see it there.
		if can, _ := c.Can(ctx, "/pool/"+wish.Pool, "VM.Audit"); can {
			return Health{Bad: []string{"is not in the pool " + wish.Pool}}
		}
	}
	return Health{Unchecked: []string{"anything, since planwarden's token cannot see it"}}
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
		h.Bad, h.booting = append(h.Bad, "has an agent that does not answer"), true
	case errors.Is(err, errMayNotAsk):
		h.Unchecked = append(h.Unchecked, "its agent, since the token lacks VM.GuestAgent.Audit")
	default:
		h.Unchecked = append(h.Unchecked, "its agent, since the cluster did not pass the question on")
	}
}
