package proxmox

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"time"

	"github.com/planwarden/planwarden/internal/plan/cluster"
)

// powerTimeout limits a start or a stop. For a guest in HA, the call only queues the action, which takes a while.
const powerTimeout = 3 * time.Minute

// ErrOtherGuest means that the VMID belongs to a different guest than expected. Nothing was changed.
var ErrOtherGuest = errors.New("another guest has the VMID")

// StartGuest starts a guest on its current node, and waits until it runs. It does nothing if the guest is running.
func (c *Client) StartGuest(ctx context.Context, id Identity) error {
	g, _, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	return c.setPower(ctx, g, "start", nil)
}

// ShutDownGuest shuts a guest down, by force after a minute, and waits until it is off. It does nothing if the guest
// is off, or the VMID is free.
func (c *Client) ShutDownGuest(ctx context.Context, id Identity) error {
	if taken, err := c.Taken(ctx, id.VMID); !taken {
		return err
	}
	g, _, err := c.find(ctx, id)
	if err != nil {
		return err
	}
	return c.setPower(ctx, g, "shutdown", url.Values{"forceStop": {"1"}, "timeout": {"60"}})
}

// KeepOff keeps a guest from starting when its node boots. It does nothing if the VMID is free.
func (c *Client) KeepOff(ctx context.Context, id Identity) error {
	if taken, err := c.Taken(ctx, id.VMID); !taken {
		return err
	}
	g, s, err := c.find(ctx, id)
	if err != nil || s["onboot"] != "1" {
		return err
	}
	_, err = call[json.RawMessage](ctx, c, http.MethodPut, guestPath(g)+"/config", url.Values{"onboot": {"0"}})
	return err
}

// find returns the guest that has an identity, with its settings.
func (c *Client) find(ctx context.Context, id Identity) (cluster.Guest, settings, error) {
	guests, err := c.Guests(ctx)
	if err != nil {
		return cluster.Guest{}, nil, err
	}
	g, listed := guests[id.VMID]
	if !listed {
		return g, nil, errUnlisted(id.VMID)
	}
	s, err := c.settings(ctx, g)
	if err == nil && !id.matches(g, s) {
		err = ErrOtherGuest
	}
	return g, s, err
}

// isRunning asks the guest's node, since the cluster's list lags behind.
func (c *Client) isRunning(ctx context.Context, g cluster.Guest) (bool, error) {
	current, err := get[struct{ Status string }](ctx, c, guestPath(g)+"/status/current")
	return current.Status == cluster.Running, err
}

// setPower performs "start", "stop" or "shutdown", and waits for the result. It does nothing if the guest is already
// in that state.
func (c *Client) setPower(ctx context.Context, g cluster.Guest, action string, form url.Values) error {
	ctx, cancel := context.WithTimeout(ctx, powerTimeout)
	defer cancel()
	done := func() (bool, error) {
		running, err := c.isRunning(ctx, g)
		return err == nil && running == (action == "start"), err
	}
	if already, err := done(); already || err != nil {
		return err
	}
	err := c.runTask(ctx, http.MethodPost, guestPath(g)+"/status/"+action, form, nil)
	if err == nil {
		err = pollUntil(ctx, done)
	} else if meanwhile, _ := done(); meanwhile {
		// HA or a person was faster.
		return nil
	}
	if err != nil {
		return fmt.Errorf("the %s of the guest failed: %w", action, err)
	}
	return nil
}
