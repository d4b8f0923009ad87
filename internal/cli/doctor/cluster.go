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
	for _, entry := range d.entries() {
		if entry.Proxmox != nil {
			checks = append(checks, d.timed(func(ctx context.Context) []Result {
				return d.checkCluster(ctx, of("Proxmox backups", entry), entry.Proxmox)
			}))
		}
	}
	return checks
}

func (d doctor) checkCluster(ctx context.Context, subject Subject, pve *config.Proxmox) (results []Result) {
	login := proxmox.Login{URL: pve.URL, Token: pve.Token}
	version, permissions, err := d.askProxmox(ctx, login)
	if errors.Is(err, proxmox.ErrRefused) {
		return []Result{subject.Fail(login.Name()+" is refused", "Check proxmox.token, and that neither the token nor its user is expired or disabled.")}
	} else if err != nil {
		return []Result{subject.Fail(login.Name()+" cannot be tried", Remedy(err, "Check proxmox.url.")).Because(err)}
	}
	results = judged(subject, login, version, proxmox.JudgeBackupToken(version, permissions, pve.BackupStorage))
	if !pve.BacksUp() {
		return append(results, subject.Warn("there is no backup_storage, so guests are destroyed without a backup", "Name a storage that takes backups."))
	}
	client, err := proxmox.New(login, d.Client)
	var nodes map[string]bool
	var storages []cluster.Storage
	if err == nil {
		nodes, err = client.Nodes(ctx)
	}
	if err == nil {
		storages, err = client.Storages(ctx)
	}
	if err != nil {
		return append(results, subject.Warn("the storage "+pve.BackupStorage+" was not tried", Remedy(err, "")).Because(err))
	}
	return append(results, checkStorage(ctx, subject, client, pve.BackupStorage, nodes, storages)...)
}

// checkStorage has each node list the storage's backups, as an apply would.
func checkStorage(ctx context.Context, subject Subject, client *proxmox.Client, name string, nodes map[string]bool, storages []cluster.Storage) (results []Result) {
	const remedy = "Set backup_storage to a storage that `pvesm status --content backup` shows as active on every node."
	i := slices.IndexFunc(storages, func(s cluster.Storage) bool { return s.Name == name && s.Active })
	if i >= 0 && !storages[i].Backups {
		return []Result{subject.Fail("the storage "+name+" does not take backups", remedy)}
	}
	var working []string
	for _, node := range sortedKeys(nodes) {
		if !nodes[node] {
			results = append(results, subject.Skip(node+" is offline, so "+name+" was not tried there", ""))
		} else if err := client.TryStorage(ctx, node, name); err != nil {
			results = append(results, subject.Warn("the guests on "+node+" cannot be backed up to "+name, Remedy(err, remedy)).Because(err))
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
