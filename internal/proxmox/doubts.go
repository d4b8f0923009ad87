package proxmox

import (
	"context"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// Settle returns, in order, the doubts that are losses as the cluster stands. So is one that it leaves unanswered.
func (c *Client) Settle(ctx context.Context, doubts []cluster.Doubt) (losses []cluster.Loss) {
	limited, cancel := context.WithTimeout(ctx, 2*lookLimit)
	guests, _ := c.Guests(limited) // Without an answer it is nil.
	cancel()
	settled := make([]*cluster.Loss, len(doubts))
	sideBySide(doubts, func(i int, doubt cluster.Doubt) {
		if guests == nil || c.settle(ctx, &doubt, guests) {
			settled[i] = &doubt.Loss
		}
	})
	for _, loss := range settled {
		if loss != nil {
			losses = append(losses, *loss)
		}
	}
	return losses
}

// settle reports whether something is lost, and notes in the doubt what it learns.
func (c *Client) settle(ctx context.Context, doubt *cluster.Doubt, guests map[int64]cluster.Guest) (lost bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*lookLimit)
	defer cancel()
	g, listed := guests[doubt.VMID]
	doubt.Seen = listed && g.Is(doubt.Guest)
	if doubt.Overwritten() && !listed {
		taken, err := c.Taken(ctx, doubt.VMID)
		return taken || err != nil
	} else if doubt.Overwritten() || !doubt.Seen {
		return doubt.Seen
	}
	config, err := c.Config(ctx, g)
	if err != nil {
		return true
	}
	doubt.Disks = nil
	for _, disk := range config.Unmanaged(doubt.Managed) {
		doubt.Disks = append(doubt.Disks, disk.Slot)
	}
	return len(doubt.Disks) > 0 && !config.Contradicts(doubt.MACs)
}
