package local

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/state"
	"github.com/planwarden/planwarden/internal/proxmox"
	"github.com/planwarden/planwarden/internal/support/retry"
)

// snapshot is what a restore needs from before an apply. It holds secrets in clear.
type snapshot struct {
	State json.RawMessage `json:"state,omitempty"`
	// Guests are by their addresses in the plan.
	Guests map[string]savedGuest `json:"guests,omitempty"`
	// Secrets are those of the plan.
	Secrets []string `json:"secrets,omitempty"`
}

// savedGuest is a guest that was backed up.
type savedGuest struct {
	// Address is the guest's resource address in the saved state, before any move that the plan makes.
	Address  string           `json:"address"`
	Original proxmox.Original `json:"original"`
	Archive  string           `json:"archive"`
}

func (r *run) Snapshot(ctx context.Context, step executor.Step, backups []*record.Backup) ([]byte, error) {
	saved, err := r.unseal(ctx, step)
	if err != nil {
		return nil, err
	}
	co, err := r.checkout(ctx, step)
	if err != nil {
		return nil, r.failure(ctx, co, err)
	}
	before, text, err := co.PullState(ctx)
	if err != nil {
		return nil, r.failure(ctx, co, err)
	}
	snap := snapshot{State: text, Guests: map[string]savedGuest{}, Secrets: saved.Secrets}
	for _, backup := range backups {
		entry := entryBefore(before, step.Plan, backup.Address)
		if entry == nil || !backup.IsCurrentGuest() {
			continue // There is no entry to put back.
		}
		job := &backupJob{Backup: new(*backup), secrets: co.Redactor()}
		if err := r.unsealJob(job); err != nil {
			return nil, err
		}
		snap.Guests[backup.Address] = savedGuest{
			Address: entry.Address, Original: r.describe(ctx, job, entry),
			Archive: cmp.Or(job.attempt.Archive, job.Archive),
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return r.sealCompressed(snap, r.binding("snapshot", step.Plan.Root))
}

// entryBefore returns the instance that a plan knows by an address, in the state that the plan was made from.
func entryBefore(before *state.State, p *record.Plan, address string) *state.Instance {
	changes := p.Review.Changes
	if i := slices.IndexFunc(changes,
		func(c plan.Change) bool { return c.Address == address && c.Deposed == "" }); i >= 0 {
		address = cmp.Or(changes[i].MovedFrom, address)
	}
	return before.Find(func(actual string) bool { return plan.SameAddress(address, actual) })
}

// describe asks the cluster how a guest is set up. If it will not tell, the state and the backup say enough to
// restore the guest, and the restore lists what is not known.
func (r *run) describe(ctx context.Context, job *backupJob, entry *state.Instance) proxmox.Original {
	original, err := r.askDescription(ctx, job)
	if err == nil {
		return original
	}
	r.Log.Warn("cannot read how a guest is set up", "guest", job.Label, "error", job.hide(err.Error()))
	stored := plan.Stored(entry, nil)
	guest := stored.GuestBefore()
	id := identityOf(stored)
	id.VMID = job.VMID
	original = proxmox.Undescribed(id, cmp.Or(job.attempt.Node, job.Node), job.Ended)
	pool, _ := guest.Pool()
	original.Pool = pool.Text()
	original.Running = guest.Runs()
	return original
}

func (r *run) askDescription(ctx context.Context, job *backupJob) (proxmox.Original, error) {
	section := job.Cluster(r.Repo)
	if section == nil {
		return proxmox.Original{}, errNoSection
	}
	client, err := r.cluster(section)
	if err != nil {
		return proxmox.Original{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, maxTries*callLimit)
	defer cancel()
	for try := 1; ; try++ {
		original, err := client.Describe(ctx, job.VMID)
		lasting := proxmox.Final(err) || errors.Is(err, proxmox.ErrUnlisted)
		if err == nil || lasting || try == maxTries || !retry.Sleep(ctx, time.Second) {
			return original, err
		}
	}
}

// identityOf returns the identity of a guest in a state. It is zero for any other resource.
func identityOf(stored plan.Resource) proxmox.Identity {
	if stored.Guest == nil {
		return proxmox.Identity{}
	}
	guest := stored.GuestBefore()
	vmid, _ := guest.VMID()
	return proxmox.Identity{VMID: vmid, Kind: stored.Guest.Kind, Name: guest.Name().Text(), MACs: guest.MACs()}
}

// binding ties something sealed to a root. It names no request, since any of the repository's may ask for a restore.
func (w *worksite) binding(what, root string) string {
	return what + "\n" + w.Ref.RepoKey() + "\n" + root
}

func (w *worksite) sealCompressed(value any, binding string) ([]byte, error) {
	var compressed bytes.Buffer
	writer := gzip.NewWriter(&compressed)
	encoder := json.NewEncoder(writer)
	encoder.SetEscapeHTML(false)
	if err := errors.Join(encoder.Encode(value), writer.Close()); err != nil {
		return nil, err
	}
	return w.opts.Box.Seal(compressed.Bytes(), binding), nil
}

func (w *worksite) openCompressed(sealed []byte, binding string, value any) error {
	compressed, err := w.opts.Box.Open(sealed, binding)
	if err != nil {
		return err
	}
	reader, err := gzip.NewReader(bytes.NewReader(compressed))
	if err != nil {
		return err
	}
	return json.NewDecoder(reader).Decode(value)
}
