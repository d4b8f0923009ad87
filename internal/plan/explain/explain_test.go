package explain

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
)

func wantAll(t *testing.T, got string, words []string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(got, word) {
			t.Errorf("%q is missing from:\n%s", word, got)
		}
	}
	if len(words) == 0 && got != "" {
		t.Errorf("a guess: %s", got)
	}
}

func TestEveryRecordedFailure(t *testing.T) {
	want := map[string][]string{
		"bpg-agent-403":            {"`VM.GuestAgent.Audit` on `/vms/1201`", "itself is healthy"},
		"bpg-delete-protected":     {"VM 1201 is protected", "stays off", "`protection = false`"},
		"bpg-disk-shrink-refused":  {"`ceph-vm:vm-1201-disk-0` of VM 1201", "real size"},
		"bpg-interrupted":          {"told to stop"},
		"bpg-replace-create-fails": {"no room", "quota"},
		"bpg-vmid-exists":          {"VMID 1201", "`/import proxmox_virtual_environment_vm.web01 ID`"},
		"telmate-agent-403": {"`VM.GuestAgent.Audit` on `/vms/1210`", "now tainted",
			"`/untaint proxmox_vm_qemu.app01`"},
		"telmate-delete-protected":     {"not touched", "`protection = false`"},
		"telmate-replace-create-fails": {"no room"},
		"telmate-vmid-exists":          {"VMID 1210", "Do not set `force_create`"},
	}
	logs, _ := filepath.Glob("../../../testdata/corpus/applies/*/apply.jsonl")
	if len(logs) < len(want) {
		t.Fatalf("found only %q", logs)
	}
	for _, path := range logs {
		name := filepath.Base(filepath.Dir(path))
		t.Run(name, func(t *testing.T) {
			log, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			ledger, all := plan.ReadLedger(nil, strings.NewReader(string(log)), nil), ""
			for _, d := range slices.Concat(ledger.Errors, ledger.Warnings) {
				explanation, ok := Error(d)
				if all += explanation.Markdown; !ok && slices.Contains(ledger.Errors, d) {
					t.Errorf("not explained: %+v", d)
				}
			}
			wantAll(t, all, want[name])
		})
	}
}

const lockInfo = "\nLock Info:\n  ID:        7c1f-aa\n  Path:      prod/web\n  Operation: OperationTypeApply\n" +
	"  Who:       ana@laptop\n  Version:   1.11.5\n  Created:   2026-01-02 03:04:05 +0000 UTC\n  Info:      \n"

func TestOtherFailures(t *testing.T) {
	const insufficient = "permissions for user/token a@pve are not sufficient, " +
		"please provide also the following permissions that are missing: "
	for text, want := range map[string][]string{

		"Reason: Permission check failed (/storage/local, Datastore.AllocateSpace)": {
			"`Datastore.AllocateSpace` on `/storage/local`", "token from `apply_env`", "Do not give write privileges"},

		"Permission check failed\n(/sdn/zones/localnetwork/vmbr0, SDN.Use)": {
			"`SDN.Use` on `/sdn/zones/localnetwork/vmbr0`"},

		"Permission check failed (/vms/9000, VM.Audit|VM.Clone)": {
			"none of the privileges `VM.Audit|VM.Clone`", "token from `apply_env`", "Do not give write privileges"},

		insufficient + "[VM.Monitor]":            {"no longer has"},
		insufficient + "[Sys.Modify VM.Monitor]": {"`a@pve` lacks `Sys.Modify VM.Monitor`", "Do not give write"},
		"Reason: VM is locked (backup)": {
			"`backup` task", "`qm unlock VMID`"},
		"500 CT is locked (snapshot-delete)": {
			"`snapshot-delete` task"},
		"500 can't lock file '/var/lock/qemu-server/lock-104.conf' - got timeout": {
			"Guest 104 is locked", "`parallelism: 1`"},
		"clone failed: can't lock file '/var/lock/pve-manager/pve-storage-local-lvm' - got timeout": {
			"pve-storage-local-lvm", "`parallelism: 1`"},
		"clone failed: cfs-lock 'storage-ceph' error: got lock request timeout": {
			"`storage-ceph`", "`parallelism: 1`"},
		`timeout while waiting for VM "7001" configuration to become unlocked`: {
			"Guest 7001 is locked"},
		"vm locked, could not obtain config": {
			"is locked"},
		`timeout while waiting for the QEMU agent on VM "1201" to publish the network interfaces`: {
			"`qemu-guest-agent`"},
		`unable to authenticate user "" over SSH to "10.0.0.1:22". Please verify that ssh-agent is correctly loaded`: {
			"snippets", "`PROXMOX_VE_SSH_PRIVATE_KEY`"},
		`the datastore "local" does not support content type "snippets"; supported content types are: [iso]`: {
			"`local` does not allow content of the type `snippets`"},
		"can't remove CT 300 - protection mode enabled": {
			"CT 300 is protected"},
		"unable to create VM 100 - VM 100 already exists on node 'pve02'": {
			"VMID 100"},
		"new disk size (4G) has to be greater than the current disk (8G)": {
			"cannot shrink"},
		"Disk resize failure: requested size (4G) is lower than current size (8G)": {
			"cannot shrink"},
		`cannot delete boot disk "scsi0"`: {
			"`boot_order`"},
		"the QEMU guest needs to be rebooted and `automatic_reboot = false`.": {
			"Reboot the guest"},
		`task "UPID:pve01:1:2:3:qmstart:1201:a@pve!ci:" failed to complete with exit code: start failed`: {
			"node `pve01`", "pvenode task log 'UPID:pve01:1:2:3:qmstart:1201:a@pve!ci:'"},
		"Error acquiring the state lock" + lockInfo: {
			"`ana@laptop`, since `2026-01-02 03:04:05 +0000 UTC`", "`/force-unlock 7c1f-aa`"},

		"Error acquiring the state lock\nError message: HTTP remote state already locked, failed to unmarshal body": {
			"in the backend itself"},
		"failed to open SSH client: failed to dial 10.0.0.1:22: ssh: handshake failed: ssh: unable to authenticate": {
			"could not log in"},
		"failed to open SSH client: failed to dial 10.0.0.1:22: dial tcp 10.0.0.1:22: i/o timeout": {
			"at `10.0.0.1:22`"},
		`Get "https://pve01:8006/": tls: failed to verify certificate: x509: certificate signed by unknown authority`: {
			"`ca_file`"},
		`Invalid value for "path" parameter: no file exists at "~/.ssh/id_ed25519"; this function works only with`: {
			"`~/.ssh/id_ed25519`", "`files`"},
		`Call to function "filesha256" failed: open iso/debian 13.iso: no such file or directory.`: {
			"`iso/debian 13.iso`", "`files`"},

		"root@pve01: Permission denied (publickey)":                         nil,
		"Error acquiring the state lock\nError message: connection refused": nil,
		"write /tmp/plan: no space left on device":                          nil,
		"Unsupported argument":                                              nil,
		"":                                                                  nil,
	} {
		got, ok := Error(plan.Diagnostic{Detail: text})
		if wantAll(t, got.Markdown, want); ok != (want != nil) || strings.Contains(got.Markdown, "` `") ||
			strings.ContainsAny(got.Text, "`*{") {
			t.Errorf("%s: got %+v, %v", text, got, ok)
		}
	}
}

func TestAnErrorsWordsStayText(t *testing.T) {
	got, _ := Error(plan.Diagnostic{
		Summary: "Permission check failed (/vms/`@all <b>${address}, VM.GuestAgent.Audit)",
		Address: "vm[\"`\n/close\"]",
	})
	wantAll(t, got.Markdown, []string{"``/vms/`@all <b>${address}``", "``/untaint vm[\"` /close\"]``"})
}

func TestLockID(t *testing.T) {
	for text, want := range map[string]string{
		"Error message: resource temporarily unavailable" + lockInfo:                                       "7c1f-aa",
		"operation error S3: PutObject, RequestID: X1, HostID: Y, api error PreconditionFailed" + lockInfo: "7c1f-aa",
		strings.ReplaceAll(lockInfo, "\n", "\r\n│ "):                                                       "7c1f-aa",
		strings.ReplaceAll(lockInfo, "\n", "\n10:00:01.000 STDERR tofu: "):                                 "7c1f-aa",
		"Lock Info:\n  ID:        1700000000123456\n": "" +
			"1700000000123456",
		"HTTP remote state already locked: ID=theirs" + lockInfo: "theirs",
		`workspace already locked (lock ID: "acme/prod")`:        "acme/prod",
		"Lock Info:\n  ID:        \n  Path:      prod/web":       "",
		"RequestID: 1\nID: 2":                                    "",
	} {
		if got := LockID(text); got != want {
			t.Errorf("got %q, want %q from:\n%s", got, want, text)
		}
	}
	if got, _ := Error(plan.Diagnostic{
		Detail: "HTTP remote state already locked: ID=theirs" + lockInfo,
	}); strings.Contains(got.Text, "ana@laptop") {
		t.Errorf("blames the holder of another lock: %s", got.Text)
	}
}
