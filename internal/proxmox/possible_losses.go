package proxmox

import (
	"context"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// ConfirmLosses checks possible losses against the cluster, and returns, in order, those that are real. A possible loss
// that cannot be checked counts as real.
func (c *Client) ConfirmLosses(ctx context.Context, candidates []cluster.PossibleLoss) (losses []cluster.Loss) {
	limited, cancel := context.WithTimeout(ctx, 2*readTimeout)
	guests, _ := c.Guests(limited) // On an error, guests is nil.
	cancel()
	confirmed := make([]*cluster.Loss, len(candidates))
	inParallel(candidates, func(i int, possible cluster.PossibleLoss) {
		if guests == nil || c.confirmLoss(ctx, &possible, guests) {
			confirmed[i] = &possible.Loss
		}
	})
	for _, loss := range confirmed {
		if loss != nil {
			losses = append(losses, *loss)
		}
	}
	return losses
}

// confirmLoss reports whether a guest or a disk would be lost, and records what it finds in possible.
func (c *Client) confirmLoss(
	ctx context.Context, possible *cluster.PossibleLoss, guests map[int64]cluster.Guest,
) (lost bool) {
	ctx, cancel := context.WithTimeout(ctx, 2*readTimeout)
	defer cancel()
	g, listed := guests[possible.VMID]
	possible.Seen = listed && g.Is(possible.Guest)
	if possible.Overwritten() && !listed {
		taken, err := c.Taken(ctx, possible.VMID)
		return taken || err != nil
	} else if possible.Overwritten() || !possible.Seen {
		return possible.Seen
	}
	config, err := c.Config(ctx, g)
	if err != nil {
		return true
	}
	possible.Disks = nil
	for _, disk := range config.Unmanaged(possible.Managed) {
		possible.Disks = append(possible.Disks, disk.Slot)
	}
	return len(possible.Disks) > 0 && !config.Contradicts(possible.MACs)
}
