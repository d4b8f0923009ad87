package scripts

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"testing/fstest"
)

// wget stands in for the real one. It finds https://HOST/PATH at $SITES/HOST/PATH.
const wget = `#!/bin/sh
cp "$SITES/${4#https://}" "$3" 2>/dev/null
`

// releases holds version 1.0 of each engine as its makers lay it out. Each program is its own name.
func releases(t *testing.T, tampered bool) fs.FS {
	program := func(name string) fs.FS { return fstest.MapFS{name: {Data: []byte(name), Mode: 0o644}} }
	var tarred, zipped bytes.Buffer
	compressor := gzip.NewWriter(&tarred)
	tarWriter, zipWriter := tar.NewWriter(compressor), zip.NewWriter(&zipped)
	if err := cmp.Or(tarWriter.AddFS(program("tofu")), tarWriter.Close(), compressor.Close(),
		zipWriter.AddFS(program("terraform")), zipWriter.Close()); err != nil {
		t.Fatal(err)
	}
	sites, platform := fstest.MapFS{"wget": {Data: []byte(wget), Mode: 0o755}}, "linux_"+runtime.GOARCH
	publish := func(folder, file, sums string, data []byte) {
		sites[folder+sums] = &fstest.MapFile{
			Data: fmt.Appendf(nil, "%064d  %s.sig\n%x  %[2]s\n", 0, file, sha256.Sum256(data)),
		}
		if tampered {
			data = append(data, 0)
		}
		sites[folder+file] = &fstest.MapFile{Data: data}
	}
	publish("github.com/opentofu/opentofu/releases/download/v1.0/", "tofu_1.0_"+platform+".tar.gz",
		"tofu_1.0_SHA256SUMS", tarred.Bytes())
	publish("releases.hashicorp.com/terraform/1.0/", "terraform_1.0_"+platform+".zip", "terraform_1.0_SHA256SUMS",
		zipped.Bytes())
	publish("github.com/gruntwork-io/terragrunt/releases/download/v1.0/", "terragrunt_"+platform, "SHA256SUMS",
		[]byte("terragrunt"))
	return sites
}

func TestEnginesAreInstalledOnlyIfTheyMatchTheirChecksums(t *testing.T) {
	if _, err := exec.LookPath("unzip"); err != nil || runtime.GOOS != "linux" {
		t.Skip("it needs Linux and unzip")
	}
	for _, c := range []struct {
		engines   []string
		tampered  bool
		installed string
		failure   string
	}{
		{engines: []string{"tofu=1.0", "terraform=1.0", "terragrunt=1.0"}, installed: "terraform terragrunt tofu "},
		{engines: []string{"terraform=", "tofu=1.0"}, installed: "tofu "},
		{engines: []string{"terragrunt=1.0"}, tampered: true, failure: "does not match its checksum"},
		{engines: []string{"tofu=2.0"}, failure: "could not be downloaded"},
		{engines: []string{"pulumi=1.0"}, failure: "is not tofu=VERSION"},
	} {
		sites, folder := t.TempDir(), t.TempDir()
		if err := os.CopyFS(sites, releases(t, c.tampered)); err != nil {
			t.Fatal(err)
		}
		cmd := exec.Command("/bin/sh", append([]string{"engines.sh", folder}, c.engines...)...)
		cmd.Env = []string{"SITES=" + sites, "PATH=" + sites + ":" + os.Getenv("PATH")}
		out, err := cmd.CombinedOutput()
		if c.failure != "" {
			wantLine(t, string(out), err == nil, c.failure)
		}
		installed := ""
		paths, _ := filepath.Glob(filepath.Join(folder, "*"))
		for _, path := range paths {
			if _, err := exec.LookPath(path); err == nil {
				data, _ := os.ReadFile(path)
				installed += string(data) + " "
			}
		}
		if installed != c.installed {
			t.Errorf("%q installed %q, want %q: %v\n%s", c.engines, installed, c.installed, err, out)
		}
	}
}
