package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Proxmox is a cluster's API, through which guests are inspected and backed up.
type Proxmox struct {
	// URLs are those of the cluster's nodes, in the order in which they are tried.
	URLs Addresses `yaml:"url"`
	// URL identifies the cluster where a single address is needed. It does not depend on the order of URLs.
	URL string `yaml:"-"`
	// Token is user@realm!id=secret.
	Token string `yaml:"token"`
	// BackupStorage is empty when no backups are taken.
	BackupStorage string `yaml:"backup_storage"`
	// BackupTimeout bounds each guest's backup.
	BackupTimeout time.Duration `yaml:"backup_timeout"`
	// BackupProtection is how long a backup stays protected from pruning, unless it is still needed then.
	BackupProtection time.Duration `yaml:"backup_protection"`
	// RequireBackup forbids /apply --no-backup.
	RequireBackup bool `yaml:"require_backup"`
	// BootWait is how long to wait after an apply for a guest to run, and for its guest agent to answer.
	BootWait time.Duration `yaml:"boot_wait"`
	// CACerts are the certificates of its entry's ca_file.
	CACerts string `yaml:"-"`
}

var (
	proxmoxToken = regexp.MustCompile(`^[^\s=]+@[^\s!=]+![^\s=]+=\S+$`)
	storageName  = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9._-]*$`)
)

func (cluster *Proxmox) setDefaults() {
	cluster.BackupTimeout = 2 * time.Hour
	cluster.BackupProtection = 30 * 24 * time.Hour
	cluster.BootWait = time.Minute
}

// BacksUp reports whether guests are backed up before an apply destroys them or their data.
func (cluster *Proxmox) BacksUp() bool { return cluster != nil && cluster.BackupStorage != "" }

func (l loader) proxmox(key string, cluster *Proxmox) {
	if cluster == nil {
		return
	}
	cluster.URLs = l.sites(key+".url", cluster.URLs)
	cluster.URL = slices.Min(cluster.URLs)
	cluster.Token = strings.TrimPrefix(strings.TrimSpace(cluster.Token), "PVEAPIToken=")
	if !proxmoxToken.MatchString(cluster.Token) {
		l.add(key+".token", "expected an API token as USER@REALM!NAME=SECRET, which `pveum user token add` makes")
	}
	switch {
	case cluster.BacksUp() && !storageName.MatchString(cluster.BackupStorage):
		l.add(key+".backup_storage", "expected a storage's ID as `pvesm status` lists it, such as pbs-local")
	case cluster.RequireBackup && !cluster.BacksUp():
		l.add(key+".require_backup", "needs backup_storage in the same section")
	}
	if cluster.BackupTimeout <= 0 {
		l.add(key+".backup_timeout", "must be longer than 0s")
	}
	if cluster.BackupProtection < 24*time.Hour {
		l.add(key+".backup_protection", "must be at least 24h, or that night's pruning may remove the backup")
	}
	if cluster.BootWait < 0 {
		l.add(key+".boot_wait", "must be 0s or longer")
	}
}

func (cluster *Proxmox) secrets() []string {
	if cluster == nil {
		return nil
	}
	_, secret, _ := strings.Cut(cluster.Token, "=")
	return []string{cluster.Token, secret}
}

// BackupSettings returns the settings that decide whether a root's guests are backed up, or nil without a cluster.
// They are among a plan's inputs, since what its review says about backups must still be true at the apply.
func (r Repo) BackupSettings() []string {
	if r.Proxmox == nil {
		return nil
	}
	return []string{r.Proxmox.URL, r.Proxmox.BackupStorage, strconv.FormatBool(r.Proxmox.RequireBackup)}
}
