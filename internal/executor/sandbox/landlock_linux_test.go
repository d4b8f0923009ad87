package sandbox

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

func TestOlderKernelsNameTheirGaps(t *testing.T) {
	for _, tt := range []struct {
		abi, errata uintptr
		files       uint64
		gaps        int
	}{{1, 0, 0x1fff, 3}, {2, 0, 0x3fff, 3}, {4, 0, 0x7fff, 2}, {6, 0, 0xffff, 2}, {6, 2, 0xffff, 1}, {9, 7, 0x1ffff, 0}, {99, 7, 0x1ffff, 0}} {
		if l := landlockOf(tt.abi, tt.errata); l.files != tt.files || len(l.gaps()) != tt.gaps {
			t.Errorf("%+v: rights %#x, gaps %q", tt, l.files, l.gaps())
		}
	}
}

// Each command aims at this test's own files, sockets and process.
func TestAConfinedProcess(t *testing.T) {
	gaps, err := Support()
	if err != nil {
		t.Skip(err)
	}
	top := folder(t, "own/a", "own/link -> hidden/a", "shown/a", "hidden/a")
	for _, path := range []string{"/own/s", "/hidden/s"} {
		listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", top+path)
		must(t, err)
		server := &http.Server{Handler: http.NotFoundHandler()}
		go func() { _ = server.Serve(listener) }()
		t.Cleanup(func() { _ = server.Close() })
	}
	host, err := New([]string{top + "/shown"}, nil)
	must(t, err)
	rules := append(host.Base(), Rule{top + "/own", Write}, Rule{top + "/absent", Read})
	for _, tt := range []struct {
		script string
		works  bool
		// gap is the first word of the gap through which an older kernel lets it work.
		gap string
	}{
		{script: "cat shown/a /etc/passwd >/dev/null && ls shown", works: true},
		{script: "mkdir own/d && echo >own/b && mv own/b own/d && : >own/d/b && rm -r own/d", works: true},
		{script: "sleep 9 & kill $!", works: true},
		{script: "curl -s --noproxy '*' --unix-socket own/s http://localhost/", works: true},
		{script: "curl -s --noproxy '*' --unix-socket hidden/s http://localhost/", gap: "connect"},
		{script: "cat hidden/a"},
		{script: "ls hidden"},
		{script: "cat own/link"},
		{script: "echo >>shown/a"},
		{script: "rm shown/a"},
		{script: "ln shown/a own/hard"},
		{script: "mv own other"},
		{script: `perl -e 'truncate("shown/a", 0) or die'`, gap: "empty"},
		{script: "kill -0 $PPID", gap: "signal"},
		{script: "cat /proc/$PPID/environ"},
		{script: "cat /proc/$PPID/cmdline"},
		{script: "cat /proc/$PPID/root/$PWD/hidden/a"},
	} {
		if tt.gap != "" && slices.ContainsFunc(gaps, func(gap string) bool { return strings.HasPrefix(gap, tt.gap) }) {
			continue
		}
		if out, err := run(t, top, tt.script, rules); (err == nil) != tt.works {
			t.Errorf("%s: %v\n%s", tt.script, err, out)
		}
	}

	// Even with all of /proc, and as root.
	if out, err := run(t, top, "cat /proc/$PPID/environ /proc/$PPID/task/*/environ 2>/dev/null | wc -c", append(rules, Rule{"/proc", Read})); strings.TrimSpace(out) != "0" {
		t.Errorf("%s bytes of the environment were read: %v", out, err)
	}
	if content, err := os.ReadFile(top + "/hidden/a"); err != nil || len(content) == 0 {
		t.Errorf("the parent is confined too: %v", err)
	}
}

func run(t *testing.T, dir, script string, rules []Rule) (string, error) {
	t.Helper()
	var out strings.Builder
	cmd := exec.CommandContext(t.Context(), "/bin/sh", "-c", script)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &out, &out
	cmd.Env = []string{"PATH=/usr/bin:/bin"}
	must(t, Start(cmd, rules))
	err := cmd.Wait()
	if cmd.ProcessState.ExitCode() == 127 {
		t.Skipf("a program is missing: %s", &out)
	}
	return out.String(), err
}
