package providers_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed/providers"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

// newExample starts a cluster and initializes an example, after a replacement in each of its files.
func newExample(t *testing.T, name string, edits ...string) (*proxmox.Server, *providers.Root) {
	t.Helper()
	i := slices.IndexFunc(providers.Examples, func(e providers.Example) bool { return e.Name == name })
	files := providers.Examples[i].Files()
	for file, text := range files {
		files[file] = strings.NewReplacer(edits...).Replace(text)
	}
	pve := providers.NewCluster(t)
	return pve, providers.NewRoot(t, pve, files)
}

func TestThePlanTokenOfTheManualPlansAndCannotDestroy(t *testing.T) {
	t.Parallel()
	onEveryExample(t, func(t *testing.T, l lab) {
		l.WantPlan(l.planToken, "No changes")
		l.WantPlan(l.planToken, "1 to add, 0 to change, 1 to destroy", "-var=release=13")
		l.WantFailure(l.planToken, "Permission check failed", "destroy", "-auto-approve")
		if g := l.guest(); !g.Running {
			t.Errorf("there is %+v", g)
		}
		l.pve.Remove(l.VMID)
		l.WantPlan(l.planToken, "1 to add, 0 to change, 0 to destroy")
	})
}

// Each of these is a privilege that doctor asks for, or a limit that the manual states.
func TestWhatFailsWithFewerPrivileges(t *testing.T) {
	t.Parallel()
	providers.Mirror(t)
	inPool := func(role string) proxmox.Grants { return proxmox.Grants{"/pool/terraform": role, "/storage": role} }
	for name, test := range map[string]func(*testing.T){
		"bpg plans a VM only with VM.Config.Disk": func(t *testing.T) {
			pve, root := newExample(t, "bpg-vm")
			tokens := pve.DocumentedTokens(t, proxmox.EngineRoles)
			root.Must(tokens["apply"], "apply", "-auto-approve")
			root.WantFailure(tokens["plan"], "(/vms/1201, VM.Config.Disk)", "plan")
		},
		"bpg plans a deleted container only with VM.Audit on all guests": func(t *testing.T) {
			pve, root := newExample(t, "bpg-container")
			root.Must(pve.DocumentedTokens(t, proxmox.EngineRoles)["apply"], "apply", "-auto-approve")
			pve.Remove(1250)
			root.WantFailure(pve.AddToken("svc@pve!pool", inPool(proxmox.Reading)), "(/vms/1250, VM.Audit)", "plan")
		},
		"a replace without SDN.Use destroys and then fails": func(t *testing.T) {
			pve, root := newExample(t, "bpg-vm")
			root.Must(pve.DocumentedTokens(t, proxmox.EngineRoles)["apply"], "apply", "-auto-approve")
			token := pve.AddToken("svc@pve!pool", inPool(proxmox.Writing))
			root.WantFailure(token, "SDN.Use", "apply", "-auto-approve", "-var=release=13")
			if _, exists := pve.Guest(1201); exists {
				t.Error("the VM is still there")
			}
		},
		"a pool's token cannot create a container with tags": func(t *testing.T) {
			pve, root := newExample(t, "bpg-container", "unprivileged = true", "unprivileged = true\ntags = [\"dns\"]")
			token := pve.DocumentedTokens(t, proxmox.EngineRoles)["apply"]
			root.WantFailure(token, "(/vms/1250, VM.Config.Options)", "apply", "-auto-approve")
		},
		"Telmate creates a VM only with Sys.Audit": func(t *testing.T) {
			pve, root := newExample(t, "telmate-vm")
			token := pve.DocumentedTokens(t, proxmox.EngineRoles)["apply"]
			root.WantFailure(token, "(/, Sys.Audit)", "apply", "-auto-approve")
		},
		"Telmate plans only with its own check turned off": func(t *testing.T) {
			pve, root := newExample(t, "telmate-vm", "pm_minimum_permission_check = false", "")
			token := pve.DocumentedTokens(t, proxmox.EngineRoles, proxmox.TelmateRoles)["plan"]
			root.WantFailure(token, "Error", "plan")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func TestBPGSeesASnippetOnlyWithTheManualsRole(t *testing.T) {
	t.Parallel()
	pve, root := newExample(t, "bpg-vm")
	pve.AddStorage(proxmox.Storage{Name: "snippets", Content: "snippets", Snippets: []string{"web.yaml"}})
	// Uploading a snippet takes SSH, so the state gets it by an import.
	root.Write("main.tf", `resource "proxmox_virtual_environment_file" "web" {
  node_name    = "pve01"
  datastore_id = "snippets"
  content_type = "snippets"
}`)
	token := pve.DocumentedTokens(t, proxmox.EngineRoles, proxmox.SnippetRoles)["plan"]
	root.Must(token, "import", "proxmox_virtual_environment_file.web", "pve01/snippets:snippets/web.yaml")
	root.WantPlan(token, "No changes", "-refresh-only")
	root.WantPlan(pve.DocumentedTokens(t, proxmox.EngineRoles)["plan"], "has been deleted", "-refresh-only")
}
