package e2e

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// snippetRoot writes a cloud-init snippet with the operator's key, and uploads it during the apply.
const snippetRoot = `terraform {
  required_providers {
    local = { source = "example.com/acme/local", version = "2.9.0" }
  }
}
variable "size" {}
resource "local_file" "snippet" {
  filename = "${path.module}/out/user-data.yml"
  content  = "ssh_authorized_keys: [${file("~/.ssh/id_ed25519.pub")}] # ${var.size}"
}
resource "terraform_data" "upload" {
  input = %q
  provisioner "local-exec" { command = %q }
}
`

// The repository is one root at its top, under Terraform. Its providers come
// from a mirror that a private authority vouches for, and its variables from the server.
func TestARootOnAHostWithNoInternet(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	testbed.Tool(t, "terraform")
	served := map[string][]byte{
		"index.json": []byte(`{"versions": {"2.9.0": {}}}`),
		"2.9.0.json": fmt.Appendf(nil, `{"archives": {"%s_%s": {"url": %q}}}`,
			runtime.GOOS, runtime.GOARCH, testbed.LocalProvider),
		testbed.LocalProvider: testbed.LocalProviderZip(t),
	}
	var downloads atomic.Int32 // After the first, only the cache has the package.
	mirror := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		if name := filepath.Base(r.URL.Path); name != testbed.LocalProvider || downloads.Add(1) == 1 {
			_, _ = w.Write(served[name])
		}
	}))
	t.Cleanup(mirror.Close)
	host := t.TempDir()
	for name, content := range map[string]string{
		"ca.pem": string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: mirror.Certificate().Raw})),
		"rc":     fmt.Sprintf("provider_installation {\n network_mirror { url = %q }\n}", mirror.URL+"/"),
		"key":    "ssh-ed25519 AAAA ops",
		"vars":   `size = "large"`,
	} {
		must(t, os.WriteFile(filepath.Join(host, name), []byte(content), 0o600))
	}
	w := newWorld(t, setup{
		files: testbed.Files{
			".planwarden.yaml": "roots: [{path: ., engine: terraform}]", ".gitignore": "terraform.tfvars\n",
		},
		top: fmt.Sprintf("ca_file: %s/ca.pem", host),
		repo: fmt.Sprintf(
			"files: {~/.terraformrc: %s/rc, ~/.ssh/id_ed25519.pub: %[1]s/key, terraform.tfvars: %[1]s/vars}", host),
	})
	node := newDiary(t)
	upload := node.script("cat ${local_file.snippet.filename}")
	r := w.open(testbed.Files{"backend.tf": w.backend("top"), "main.tf": fmt.Sprintf(snippetRoot, "first", upload)})
	r.planned("local_file.snippet", "Terraform 1.")

	r.push(testbed.Files{"main.tf": fmt.Sprintf(snippetRoot, "second", upload)})
	r.planned("second")
	wantAll(t, w.service.log(), "warm=true")
	r.applied("/apply", "a new plan shows no changes")
	wantAll(t, node.text(), "[ssh-ed25519 AAAA ops] # large")

	r.push(testbed.Files{"main.tf": fmt.Sprintf(snippetRoot, "third", upload)})
	r.planned("third")
	r.repo.Close(testbed.Author, r.number)
	eventually(t, "the checkouts to be removed", func() bool {
		left, err := os.ReadDir(filepath.Join(w.service.dataDir(), "work"))
		return err == nil && len(left) == 0
	})
}

func TestRootsShareAModuleWithProvidersFromTheHost(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	host := t.TempDir()
	unpacked := filepath.Join(host, "example.com/mirrored/local/2.9.0", runtime.GOOS+"_"+runtime.GOARCH)
	must(t, os.MkdirAll(unpacked, 0o700))
	must(t, os.Symlink(testbed.Tool(t, "terraform-provider-local"), unpacked+"/terraform-provider-local_v2.9.0"))
	must(t, os.WriteFile(host+"/rc", fmt.Appendf(nil, `provider_installation {
  dev_overrides { "example.com/overridden/local" = %q }
  filesystem_mirror { path = %q }
}`, unpacked, host), 0o600))
	node := newDiary(t)
	files := testbed.Files{"modules/name/main.tf": `output "name" { value = "first" }`}
	for _, root := range []string{"mirrored", "overridden"} {
		files[root+"/main.tf"] = fmt.Sprintf(`terraform {
  required_providers {
    local = { source = "example.com/%s/local", version = "2.9.0" }
  }
}
module "name" { source = "../modules/name" }
resource "local_file" "a" {
  filename = "name"
  content  = module.name.name
  provisioner "local-exec" { command = %q }
}`, root, node.script("cat name"))
	}
	w := newWorld(t, setup{
		roots: []string{"mirrored", "overridden"}, files: files, repo: fmt.Sprintf("files: {~/.tofurc: %s/rc}", host),
	})
	r := w.open(testbed.Files{"modules/name/main.tf": `output "name" { value = "second" }`})
	r.planned("`mirrored`", "`overridden`")
	r.applied("/apply")
	if got := node.text(); got != "secondsecond" {
		t.Errorf("the roots wrote %q", got)
	}
}
