package doctor

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
)

// clusterChecks tries planwarden's own token and its backup storage, in each `proxmox` section.
func (d doctor) clusterChecks() (checks []check) {
	for _, entry := range withRoots(d.entries()) {
		if entry.Proxmox != nil {
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				return d.checkCluster(ctx, of("Proxmox backups", entry), entry.Proxmox)
			}))
		}
	}
	return checks
}

func (d doctor) checkCluster(ctx context.Context, subject Subject, pve *config.Proxmox) []Result {
	return together(ctx, []check{
		func(ctx context.Context) []Result { return d.checkOwnToken(ctx, subject, pve) },
		func(ctx context.Context) []Result { return d.checkAddresses(ctx, subject, pve) },
	})
}

// checkAddresses tries each address of a list separately, since a wrong address is noticed only when the others fail.
func (d doctor) checkAddresses(ctx context.Context, subject Subject, pve *config.Proxmox) []Result {
	if len(pve.URLs) == 1 {
		return nil
	}
	var checks []check
	for _, address := range pve.URLs {
		checks = append(checks, func(ctx context.Context) []Result {
			_, err := d.askProxmox(ctx, proxmox.Login{URL: address, Token: pve.Token})
			switch {
			case errors.Is(err, proxmox.ErrRefused):
				const remedy = "List only the nodes of one cluster in proxmox.url."
				return []Result{subject.Fail(address+" refuses the token", remedy)}
			case err != nil:
				return []Result{subject.Warn(address+" cannot be used", Remedy(err, "Check proxmox.url.")).Because(err)}
			}
			return []Result{subject.OK("%s answers", address)}
		})
	}
	return together(ctx, checks)
}

func (d doctor) checkOwnToken(ctx context.Context, subject Subject, pve *config.Proxmox) []Result {
	login := proxmox.Login{Token: pve.Token}
	client, err := proxmox.ForConfig(pve, d.Client)
	var version proxmox.Version
	var permissions proxmox.Permissions
	if err == nil {
		version, permissions, err = askPrivileges(ctx, client)
	}
	if errors.Is(err, proxmox.ErrRefused) {
		const remedy = "Check proxmox.token, and that neither the token nor its user is expired or disabled."
		return []Result{subject.Fail(login.Name()+" is refused", remedy)}
	}
	if err != nil {
		return []Result{subject.Fail(login.Name()+" cannot be checked", Remedy(err, "Check proxmox.url.")).Because(err)}
	}
	results := judged(subject, login, version, proxmox.JudgeBackupToken(version, permissions, pve.BackupStorage))
	if !pve.BacksUp() {
		const text = "there is no backup_storage, so guests are destroyed without a backup"
		return append(results, subject.Warn(text, "Set proxmox.backup_storage to a storage that allows backups."))
	}
	var storages []cluster.Storage
	nodes, err := client.Nodes(ctx)
	if err == nil {
		storages, err = client.Storages(ctx)
	}
	if err != nil {
		text := "the storage " + pve.BackupStorage + " was not checked"
		return append(results, subject.Warn(text, Remedy(err, "")).Because(err))
	}
	return append(results, checkStorage(ctx, subject, client, pve.BackupStorage, nodes, storages)...)
}

// checkStorage has each node list the storage's backups, as an apply would.
func checkStorage(
	ctx context.Context, subject Subject, client *proxmox.Client,
	name string, nodes map[string]bool, storages []cluster.Storage,
) (results []Result) {
	const remedy = "Set backup_storage to a storage that `pvesm status --content backup` shows as active on every node."
	i := slices.IndexFunc(storages, func(s cluster.Storage) bool { return s.Name == name && s.Active })
	if i >= 0 && !storages[i].Backups {
		return []Result{subject.Fail("the storage "+name+" does not allow backups", remedy)}
	}
	var working []string
	for _, node := range sortedKeys(nodes) {
		if !nodes[node] {
			results = append(results, subject.Skip(node+" is offline, so "+name+" was not checked there", ""))
		} else if err := client.TryStorage(ctx, node, name); err != nil {
			text := "the guests on " + node + " cannot be backed up to " + name
			results = append(results, subject.Warn(text, Remedy(err, remedy)).Because(err))
		} else {
			working = append(working, node)
		}
	}
	if len(working) == 0 {
		return append(results, subject.Fail("no node can use the storage "+name, remedy))
	}
	room := ""
	if i >= 0 && storages[i].Size > 0 {
		room = fmt.Sprintf(", with %d GB free", (storages[i].Size-storages[i].Used)>>30)
	}
	return append(results, subject.OK("the storage %s answers on %s%s", name, strings.Join(working, ", "), room))
}
