package rules

import (
	"fmt"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/plan/redact"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

const keyBody = "LEAKb3BlbnNzaC1rZXktdjEAAAAABG5vbmU"

var privateKeys = map[string]string{
	"OpenSSH": `-----BEGIN OPENSSH PRIVATE KEY-----\n` + keyBody + `\n-----END OPENSSH PRIVATE KEY-----`,
	"PEM":     `-----BEGIN RSA PRIVATE KEY-----\r\n` + keyBody + `\r\n-----END RSA PRIVATE KEY-----`,
	"ssh.com": `---- BEGIN SSH2 ENCRYPTED PRIVATE KEY ----\n` + keyBody + `\n---- END SSH2 ENCRYPTED PRIVATE KEY ----`,
	"PuTTY":   `PuTTY-User-Key-File-3: ssh-ed25519\nPrivate-Lines: 1\n` + keyBody + `\nPrivate-MAC: 0a1b`,
}

func withSSHKeys(keys string) string {
	return "{'name':'a','initialization':[{'user_account':[{'keys':['" + keys + "']}]}]}"
}

func TestAPrivateKeyAmongPublicKeys(t *testing.T) {
	scenes := map[string]scene{}
	for format, key := range privateKeys {
		lines := strings.ReplaceAll(key, `\n`, "','")
		for place, resource := range map[string]string{
			"whole":             create("VE_vm.a", withSSHKeys(key+`\n`)),
			"split":             create("VE_vm.a", withSSHKeys("ssh-ed25519 A','"+lines)),
			"container":         create("VE_container.a", withSSHKeys(key)),
			"Telmate container": create("proxmox_lxc.a", "{'ssh_public_keys':'"+key+"'}"),
			"Telmate guest":     create("proxmox_lxc_guest.a", "{'ssh_public_keys':'"+key+"'}"),
			"Telmate VM": create("proxmox_vm_qemu.a",
				"{'cloudinit_cdrom_storage':'ceph','sshkeys':'"+key+"'}"),
		} {
			scenes[format+", "+place] = scene{
				resources: []string{resource}, never: "LEAK",
				want: []string{"block secret-in-code | private key | in the state | `.pub`"},
			}
		}
	}
	key := privateKeys["OpenSSH"]
	scenes["already applied"] = scene{
		resources: []string{edit("VE_vm.a", "update", withSSHKeys(key), "'name':'a'", "'name':'a','description':'b'")},
		want:      []string{"warn secret-in-code | already stored | Replace the key pair"},
	}
	scenes["destroyed"] = scene{resources: []string{remove("VE_vm.a", withSSHKeys(key))}, want: []string{"destroy"}}
	scenes["in a comment"] = scene{resources: []string{create("VE_vm.a", withSSHKeys("ssh-rsa A no PRIVATE KEY"))}}
	scenes["for a provisioner"] = scene{
		resources: []string{create("proxmox_vm_qemu.a", "{'ssh_private_key':'"+key+"'}")},
	}
	play(t, scenes)
}

func TestAPrivateKeyIsNeverShown(t *testing.T) {
	shown := func(before, after string) string {
		resource := change("VE_vm.a", "update", withSSHKeys(before), withSSHKeys(after))
		text := expand(corpus.PlanWith("'configuration':{'root_module':{}}", resource))
		p, err := plan.Read(strings.NewReader(text), plan.Options{})
		if err != nil {
			t.Fatal(err)
		}
		return fmt.Sprint(p.Resources[0].Diff, Check(Input{Plan: p}))
	}
	const public = "ssh-ed25519 A"
	for format, key := range privateKeys {
		for _, private := range []string{key, strings.ReplaceAll(key, `\n`, "','")} {
			if got := shown(public, private); strings.Contains(got, "LEAK") || !strings.Contains(got, redact.Mask) {
				t.Errorf("%s, added: %s", format, got)
			}
			if got := shown(private, public); strings.Contains(got, "LEAK") || !strings.Contains(got, public) {
				t.Errorf("%s, replaced by a public key: %s", format, got)
			}
		}
	}
}
