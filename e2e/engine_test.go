package e2e

import (
	"fmt"
	"os"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/mirror"
)

func TestAPinnedEngineIsDownloadedAndTakesOverAfterAConfirmation(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	m := mirror.New(t)
	const program = "#!/bin/sh\n[ \"$1\" = --version ] && exec echo Terraform v1.14.99\nexec %s \"$@\"\n"
	m.Publish("terraform", "1.14.99", fmt.Appendf(nil, program, testbed.Tool(t, "terraform")))
	allowed, key := m.Settings("").Terraform, t.TempDir()+"/key.asc"
	must(t, os.WriteFile(key, []byte(allowed.PublicKey), 0o600))
	const top = `engine_downloads: {terraform: {versions: "~> 1.14", mirror: %q, public_key: "${file:%s}"}}`
	w := newWorld(t, setup{roots: []string{"web"}, top: fmt.Sprintf(top, allowed.Mirror, key)})

	first := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a")})
	first.planned("OpenTofu")
	first.applied("/apply")
	first.merge()
	if calls := m.Asked("/"); calls > 0 {
		t.Errorf("the mirror got %d calls before any root needed it", calls)
	}

	r := w.open(testbed.Files{".terraform-version": "1.14.99\n"})
	r.planned("Terraform 1.14.99", "from OpenTofu to Terraform", "another engine")
	r.refused("/apply", "--confirm")
	r.applied(r.confirm())
	r.status("apply", "success")
}
