package e2e

import (
	"fmt"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestRemoteStateOrdersRootsWithNoSetting(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := newWorld(t, setup{roots: []string{"app", "net"}})
	net := func(bridge string) string { return fmt.Sprintf("output \"bridge\" { value = %q }\n", bridge) }
	w.deploy(testbed.Files{"net/main.tf": net("vmbr0")})
	app := readerOfNet(w)

	r := w.open(testbed.Files{"net/main.tf": net("vmbr1"), "app/main.tf": app})
	r.planned("terraform_data.app")
	r.refused("/apply app", "`app` comes after `net`")
	r.applied("/apply", "Applied in part", "**Not applied:** `app`", "had not been shown")
	w.wantLive("app")
	r.status("apply", "pending")
	r.applied("/apply", "✅")
	w.wantLive("app", "app=vmbr1")
}

func TestAReaderStaysInTheRequestWhenTheAppliedRootMoves(t *testing.T) {
	t.Parallel()
	const output = `output "bridge" { value = "vmbr1" }`
	w := newWorld(t, setup{roots: []string{"app", "net"}})
	w.deploy(testbed.Files{"net/main.tf": `output "bridge" { value = "vmbr0" }`})
	w.deploy(testbed.Files{"app/main.tf": readerOfNet(w)})

	r := w.open(testbed.Files{"net/main.tf": output})
	r.planned()
	r.applied("/apply")
	r.planned(`"vmbr0" → "vmbr1"`)
	r.push(testbed.Files{
		"net/main.tf": testbed.Deleted, "net/backend.tf": testbed.Deleted,
		"lan/main.tf": output, "lan/backend.tf": w.backend("net"),
	})
	r.planned("`net` is now `lan`", `"vmbr0" → "vmbr1"`)
}

// readerOfNet is a root module that takes its input from the state of the root net.
func readerOfNet(w *world) string {
	return fmt.Sprintf(`data "terraform_remote_state" "net" {
  backend = "http"
  config  = { address = "%s/net" }
}
resource "terraform_data" "app" { input = data.terraform_remote_state.net.outputs.bridge }
`, w.stateURL)
}
