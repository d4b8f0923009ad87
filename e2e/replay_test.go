package e2e

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// replayScript stands in for OpenTofu with a Proxmox provider. It fetches the
// plan and the apply's log of the recording that its root names.
const replayScript = `#!/bin/sh
for last; do case $last in -out=*) out=${last#-out=};; esac; done
case $1 in
--version) echo "OpenTofu v1.11.5";;
init) printf '{"backend":{"type":"http","config":{"address":"http://state/%%s"}}}' "${PWD##*/}" \
	>"$TF_DATA_DIR/terraform.tfstate";;
plan) %[1]s/plan/$(cat recording) >"$out";;
show) cat "$last";;
apply) log=$(%[1]s/apply/$(cat recording)); printf '%%s\n' "$log"; case $log in *'"@level":"error"'*) exit 1;; esac;;
esac
`

// recording is what the real providers wrote, and what they did to the cluster.
type recording struct {
	// after is the plan once it is applied. By default it is empty.
	plan, log, after string
	effect           func()
	applies          int
}

// recorded returns an apply of the corpus, with each first text of edits replaced by the second.
func recorded(t *testing.T, name string, edits ...string) *recording {
	t.Helper()
	var compact bytes.Buffer
	must(t, json.Compact(&compact, corpus.File(t, "applies", name, "plan.json")))
	edit := strings.NewReplacer(edits...).Replace
	return &recording{plan: edit(compact.String()), log: edit(string(corpus.File(t, "applies", name, "apply.jsonl")))}
}

const backupToken = "planwarden@pve!backup"

// datacenter is a world with a fake Proxmox cluster, whose engine replays recordings.
type datacenter struct {
	*world
	pve *proxmox.Server

	mu         sync.Mutex
	recordings []*recording
}

// quietDatacenter returns one whose service is configured, with further keys under `proxmox`, and not started.
func quietDatacenter(t *testing.T, keys string, roots ...string) *datacenter {
	return quietDatacenterWith(t, setup{roots: roots}, keys)
}

func quietDatacenterWith(t *testing.T, s setup, keys string) *datacenter {
	d := &datacenter{world: quietWorld(t, s), pve: proxmox.New(t, "9.0.3")}
	d.pve.Put(proxmox.Guest{VMID: 9000, Name: "debian12-tpl"}, proxmox.Guest{VMID: 9001, Name: "debian13-tpl"})
	d.pve.AddStorage(proxmox.Storage{Name: "ceph-vm", Content: "images,rootdir", FreeGB: 500},
		proxmox.Storage{Name: "pbs-local", Content: "backup", FreeGB: 900})
	engine := filepath.Join(t.TempDir(), "tofu")
	must(t, os.WriteFile(engine, fmt.Appendf(nil, replayScript, curl+serveScripts(t, d.replay)), 0o700))
	d.setup.top = fmt.Sprintf("ca_file: %s\nengines: [{name: tofu, path: %s}]\n"+
		"proxmox: {url: %q, token: %q, backup_storage: pbs-local, %s}",
		d.pve.CAFile(), engine, d.pve.URL(), d.pve.AddToken(backupToken, proxmox.Grants{"/": proxmox.BackingUp}), keys)
	d.service.configure(d.config())
	return d
}

func newDatacenter(t *testing.T, keys string, roots ...string) *datacenter {
	d := quietDatacenter(t, keys, roots...)
	d.service.start()
	return d
}

// files returns the change by which a root plans a recording.
func (d *datacenter) files(root string, r *recording) testbed.Files {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.recordings = append(d.recordings, r)
	n := fmt.Sprint(len(d.recordings) - 1)
	return testbed.Files{root + "/recording": n, root + "/main.tf": "# Recording " + n + "\n"}
}

func (d *datacenter) applies(r *recording) int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return r.applies
}

func (d *datacenter) replay(w http.ResponseWriter, request *http.Request) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var n int
	step, number, _ := strings.Cut(request.URL.Path[1:], "/")
	_, _ = fmt.Sscan(number, &n)
	r := d.recordings[n]
	text := r.plan
	if step == "apply" {
		if text, r.applies = r.log, r.applies+1; r.effect != nil {
			r.effect()
		}
	} else if r.applies > 0 && !strings.Contains(r.log, `"@level":"error"`) {
		text = cmp.Or(r.after, corpus.Plan())
	}
	_, _ = io.WriteString(w, text)
}
