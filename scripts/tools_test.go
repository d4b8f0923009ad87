// Package scripts tests the shell scripts beside it.
package scripts

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// micromamba stands in for the real one. It installs a tofu that prints its package.
const micromamba = `#!/bin/sh
while [ $# -gt 1 ]; do
	[ "$1" = --prefix ] && prefix=$2
	shift
done
mkdir -p "$prefix/bin"
[ -z "${OFFLINE:-}" ] || exit 1
printf '#!/bin/sh\necho %s\n' "$1" >"$prefix/bin/tofu"
chmod +x "$prefix/bin/tofu"
`

var checksum = fmt.Sprintf("%x", sha256.Sum256([]byte(micromamba)))

// release serves micromamba with a checksum file, or without one if that is "".
func release(t *testing.T, published string) *httptest.Server {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch {
		case !strings.HasSuffix(r.URL.Path, ".sha256"):
			_, _ = io.WriteString(w, micromamba)
		case published == "":
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, published)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// machine is a fresh clone, and a PATH without micromamba.
type machine struct {
	t         *testing.T
	top, path string
}

// newMachine returns a machine that has the basics, and these programs.
func newMachine(t *testing.T, programs ...string) machine {
	m := machine{t: t, top: filepath.Join(t.TempDir(), "my clone"), path: t.TempDir()}
	if err := os.CopyFS(filepath.Join(m.top, "scripts"), os.DirFS(".")); err != nil {
		t.Fatal(err)
	}
	for _, name := range programs {
		if !m.provide(name) {
			t.Skip(name, "is not installed")
		}
	}
	for _, name := range strings.Fields("chmod cut dirname ln mkdir mv rm sha256sum shasum touch tr uname") {
		m.provide(name)
	}
	return m
}

func (m machine) provide(program string) bool {
	path, err := exec.LookPath(program)
	return err == nil && os.Symlink(path, filepath.Join(m.path, program)) == nil
}

// install returns what tools.sh wrote to standard error, and whether it succeeded.
func (m machine) install(program, releases string, env ...string) (string, bool) {
	cmd := exec.Command("/bin/sh", filepath.Join(m.top, "scripts", "tools.sh"), program)
	cmd.Env = append(env, "PATH="+m.path, "MICROMAMBA_RELEASES="+releases)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	err := cmd.Run()
	return stderr.String(), err == nil
}

func (m machine) wantTofu(releases string) {
	m.t.Helper()
	if stderr, ok := m.install("tofu", releases); !ok {
		m.t.Fatalf("tools.sh failed: %s", stderr)
	}
	out, err := exec.Command(filepath.Join(m.top, ".tools", "bin", "tofu")).Output()
	if err != nil || !strings.HasPrefix(string(out), "opentofu=") {
		m.t.Fatalf("tofu printed %q (%v), want a pinned opentofu", out, err)
	}
}

func wantLine(t *testing.T, stderr string, ok bool, words ...string) {
	t.Helper()
	if ok || strings.Count(stderr, "\n") != 1 {
		t.Fatalf("want a failure with one line, got success %t and:\n%s", ok, stderr)
	}
	for _, word := range words {
		if !strings.Contains(stderr, word) {
			t.Errorf("%q is missing from: %s", word, stderr)
		}
	}
}

func TestAVerifiedMicromambaInstallsOnce(t *testing.T) {
	for _, c := range []struct{ name, client, published string }{
		{"a bare checksum", "curl", checksum},
		{"a checksum and a name", "curl", checksum + "  micromamba\n"},
		{"wget and CRLF", "wget", checksum + "\r\n"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, server := newMachine(t, c.client), release(t, c.published)
			m.wantTofu(server.URL)
			// With neither the release nor micromamba, only what is installed can answer.
			server.Close()
			if err := os.Remove(filepath.Join(m.top, ".tools", "micromamba")); err != nil {
				t.Fatal(err)
			}
			m.wantTofu(server.URL)
		})
	}
}

func TestWithoutMicromambaOneLineSaysHowToInstallIt(t *testing.T) {
	for _, c := range []struct {
		name, published, cause string
		programs               []string
		down                   bool
	}{
		{
			name: "a wrong checksum", programs: []string{"curl"}, published: strings.Repeat("0", 64),
			cause: "does not match its checksum",
		},
		{name: "a blank checksum", programs: []string{"curl"}, published: "\n", cause: "does not match its checksum"},
		{name: "no checksum", programs: []string{"curl"}, cause: ".sha256 could not be downloaded"},
		{name: "an unreachable release", programs: []string{"curl"}, down: true, cause: "could not be downloaded"},
		{
			name: "an unreachable release and wget", programs: []string{"wget"}, down: true,
			cause: "could not be downloaded",
		},
		{name: "nothing to download with", published: checksum, cause: "neither curl nor wget"},
	} {
		t.Run(c.name, func(t *testing.T) {
			m, server := newMachine(t, c.programs...), release(t, c.published)
			if c.down {
				server.Close()
			}
			stderr, ok := m.install("tofu", server.URL)
			wantLine(t, stderr, ok, c.cause, "micromamba-installation")
			if left, err := os.ReadDir(filepath.Join(m.top, ".tools")); err != nil || len(left) != 1 {
				t.Errorf(".tools holds %v (%v), want only bin", left, err)
			}
		})
	}
}

func TestAFailedInstallIsNamedAndTriedAgain(t *testing.T) {
	m, server := newMachine(t, "curl"), release(t, checksum)
	stderr, ok := m.install("tofu", server.URL, "OFFLINE=1")
	wantLine(t, stderr, ok, "opentofu=", "conda-forge")
	m.wantTofu(server.URL)
}

func TestAnUnknownProgramIsNamed(t *testing.T) {
	stderr, ok := newMachine(t).install("nonesuch", release(t, checksum).URL)
	wantLine(t, stderr, ok, "no pinned package provides nonesuch")
}
