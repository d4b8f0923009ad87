package proxmox_test

import (
	"context"
	"crypto/tls"
	"net/http"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/plan/cluster"
	"github.com/planwarden/planwarden/internal/proxmox"
	fake "github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// connectToAll returns a client that has the addresses of both nodes, pve01 first.
func connectToAll(t *testing.T, pve *fake.Server, grants fake.Grants) *proxmox.Client {
	t.Helper()
	section := &config.Proxmox{
		URLs:  config.Addresses{pve.NodeURL("pve01"), pve.NodeURL("pve02")},
		Token: pve.AddToken("pw@pve!backup", grants),
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}
	client, err := proxmox.ForConfig(section, &http.Client{Transport: transport})
	if err != nil {
		t.Fatal(err)
	}
	return client
}

func TestOneDeadNodeStopsNoBackup(t *testing.T) {
	t.Parallel()
	for name, death := range map[string]fake.NodeState{"crashed": fake.Crashed, "unplugged": fake.Unplugged} {
		for step, before := range []string{"the first read", "the start", "a poll"} {
			t.Run(name+" before "+before, func(t *testing.T) {
				t.Parallel()
				pve, ctx := fake.New(t, "9.0.3"), t.Context()
				pve.AddStorage(pbs)
				pve.Put(fake.Guest{VMID: 100, Node: "pve02"})
				client := connectToAll(t, pve, everywhere)
				var b proxmox.Backup
				var progress proxmox.Progress
				var err error
				for i, call := range []func(){
					func() { b, err = client.Prepare(ctx, cluster.Guest{VMID: 100, Node: "pve02"}, "pbs", "MARK") },
					func() { b.Task, err = client.Start(ctx, b, "a test") },
					func() { _, err = client.Progress(ctx, b) },
					func() { progress, err = client.Progress(ctx, b) },
				} {
					if i == step {
						pve.SetNode("pve01", death)
					}
					call()
					if err != nil {
						t.Fatalf("call %d: %v", i, err)
					}
				}
				if !progress.Succeeded() || len(pve.Tasks(100)) != 1 {
					t.Errorf("got %+v, and the tasks %q", progress, pve.Tasks(100))
				}
			})
		}
	}
}

func TestAChangeWhoseAnswerIsLostIsNotSentToAnotherNode(t *testing.T) {
	pve := fake.New(t, "9.0.3")
	pve.AddStorage(pbs)
	pve.Put(fake.Guest{VMID: 100, Backup: fake.Unanswered})
	backup := proxmox.Backup{VMID: 100, Node: "pve01", Storage: "pbs"}
	_, err := connectToAll(t, pve, everywhere).Start(t.Context(), backup, "a test")
	if err == nil || proxmox.Final(err) || len(pve.Tasks(100)) != 1 {
		t.Errorf("got %v, and the tasks %q", err, pve.Tasks(100))
	}
}

func TestErrorsOfSeveralAddresses(t *testing.T) {
	pve, ctx := fake.New(t, "9.0.3"), t.Context()
	pve.Put(fake.Guest{VMID: 100})
	client := connectToAll(t, pve, everywhere)
	want := func(ctx context.Context, vmid int64, final bool, text string) {
		t.Helper()
		_, err := client.Config(ctx, cluster.Guest{VMID: vmid, Node: "pve01"})
		if err == nil || proxmox.Final(err) != final || !strings.Contains(err.Error(), text) {
			t.Errorf("got %v, want %q", err, text)
		}
	}
	want(ctx, 101, true, "does not exist")
	pve.SetNode("pve01", fake.Crashed)
	want(ctx, 100, false, "595 No route to host")
	pve.SetNode("pve02", fake.Crashed)
	want(ctx, 100, false, "none of the cluster's 2 addresses answers")
	pve.SetNode("pve02", fake.Unplugged)
	ended, cancel := context.WithTimeout(ctx, 0)
	defer cancel()
	want(ended, 100, false, "deadline exceeded")
}
