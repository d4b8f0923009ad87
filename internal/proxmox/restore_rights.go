package proxmox

import (
	"cmp"
	"context"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// MayRestore reports whether the token could restore a guest after the guest is destroyed. It is called while the
// guest still exists. It does not check each bridge, so a restore can still be refused.
func (c *Client) MayRestore(ctx context.Context, g cluster.Guest) (bool, error) {
	held, heldErr := c.Permissions(ctx)
	version, versionErr := c.Version(ctx)
	config, configErr := c.Config(ctx, g)
	s, settingsErr := c.settings(ctx, g)
	if err := cmp.Or(heldErr, versionErr, configErr, settingsErr); err != nil {
		return false, err
	}
	// A destroy removes what was granted on the guest's own path.
	onGuest := func(privilege string) bool {
		return held.on("/vms", privilege) || g.Pool != "" && held.on("/pool/"+g.Pool, privilege)
	}
	may := onGuest("VM.Allocate")
	if g.Kind == plan.Container {
		may = may && onGuest("VM.Config.Disk") && (s["unprivileged"] == "1" || held.on("/", "Sys.Modify"))
	}
	if version.major() >= 8 && len(config.MACs) > 0 {
		may = may && held.has("SDN.Use")
	}
	for _, disk := range config.Disks {
		if disk.Saved {
			may = may && held.on("/storage/"+disk.Datastore, "Datastore.AllocateSpace")
		}
	}
	return may, nil
}
