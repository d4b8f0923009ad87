package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestProxmoxSection(t *testing.T) {
	loadWith := func(keys string) (*Server, error) {
		path := filepath.Join(t.TempDir(), "planwarden.yaml")
		text := "forges: {gitlab: {token: t}}\nrepos: [{match: a/b, proxmox: {url: 'https://pve:8006/', " +
			keys + "}}]\n"
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		return Load(path)
	}
	const token = "token: 'pw@pve!b=CANARY', "
	server, err := loadWith("token: 'PVEAPIToken=pw@pve!b=CANARY', backup_storage: pbs-local")
	if err != nil {
		t.Fatal(err)
	}
	want := Proxmox{
		URLs: Addresses{"https://pve:8006"}, URL: "https://pve:8006", Token: "pw@pve!b=CANARY",
		BackupStorage: "pbs-local", BackupTimeout: 2 * time.Hour, BackupProtection: 720 * time.Hour,
		BootWait: time.Minute,
	}
	if got := *server.Repos[0].Proxmox; !reflect.DeepEqual(got, want) || !slices.Contains(server.Secrets(), "CANARY") {
		t.Errorf("got %+v, with the secrets %q", got, server.Secrets())
	}
	for keys, want := range map[string]string{
		"token: CANARY": "" +
			"repos[0].proxmox.token: expected an API token as USER@REALM!NAME=SECRET",
		token + "backup_storage: /mnt/backups": "backup_storage: expected a storage's ID",
		token + "require_backup: true":         "require_backup: needs backup_storage",
		token + "backup_timeout: 0s":           "backup_timeout: must be longer",
		token + "backup_protection: 1h":        "backup_protection: must be at least 24h",
		token + "boot_wait: -1s":               "boot_wait: ",
	} {
		if _, err := loadWith(keys); err == nil || !strings.Contains(err.Error(), want) ||
			strings.Contains(err.Error(), "CANARY") {
			t.Errorf("%s: got %v, want %q", keys, err, want)
		}
	}
}

func TestProxmoxAddresses(t *testing.T) {
	loadWith := func(url string) (*Server, error) {
		return load(t, someForges+someRepos+"proxmox: {token: 'pw@pve!b=secret', url: "+url+"}\n")
	}
	server, err := loadWith("['https://pve02:8006/', 'https://pve01:8006']")
	if err != nil {
		t.Fatal(err)
	}
	want := Addresses{"https://pve02:8006", "https://pve01:8006"}
	if got := server.Proxmox; !slices.Equal(got.URLs, want) || got.URL != want[1] {
		t.Errorf("got %+v", got)
	}
	for url, want := range map[string]string{
		"":                                    "proxmox.url: ",
		"[]":                                  "proxmox.url: ",
		"pve01":                               "proxmox.url: expected an address",
		"['https://pve01', pve02]":            "proxmox.url[1]: expected an address",
		"['https://pve01', 'https://pve01/']": "proxmox.url[1]: is in the list twice",
		"'https://pve01 https://pve02'":       "proxmox.url: contains several addresses",
		"'https://pve01,https://pve02'":       "proxmox.url: contains several addresses",
	} {
		if _, err := loadWith(url); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", url, err, want)
		}
	}
}
