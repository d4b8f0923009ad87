package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folder makes programs, or links where an entry is "NAME -> TARGET".
func folder(t *testing.T, entries ...string) string {
	t.Helper()
	top := resolve(t.TempDir())
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		path := filepath.Join(top, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		if isLink {
			must(t, os.Symlink(filepath.Join(top, target), path))
		} else {
			must(t, os.WriteFile(path, []byte(name), 0o700))
		}
	}
	return top
}

func TestNoSecretLiesUnderAnAllowedPath(t *testing.T) {
	top := folder(t, "keys/token", "alias -> keys", "key/other")
	for _, tt := range []struct{ secret, read, want string }{
		{"/etc/planwarden/planwarden.yaml", top + "/key", ""},
		{"/etc/planwarden.yaml", top + "/key", ""},
		{"/etc/ssl/private/node.key", top + "/key", ""},
		{top + "/keys/token", top + "/key", ""},
		{"/usr/local/etc/planwarden.yaml", top + "/key", "/usr is part of the system"},
		{"/etc/planwarden/planwarden.yaml", "/etc", "/etc is in sandbox.read"},
		{top + "/keys/token", "/", "/ is in sandbox.read"},
		{top + "/keys/token", top + "/alias", "alias is in sandbox.read"},
		{top + "/alias/not/made/yet", top + "/keys", "keys is in sandbox.read"},
	} {
		_, err := New(Options{Read: []string{tt.read}, Secrets: []Secret{{What: "it", Path: tt.secret}}})
		if (err == nil) != (tt.want == "") || !strings.Contains(fmt.Sprint(err), tt.want) {
			t.Errorf("%+v: %v", tt, err)
		}
	}
}

func TestWhatProgramsOnPathNeed(t *testing.T) {
	top := folder(t,
		"home/bin/tool", "home/bin/play -> conda/bin/play", "home/bin/lint -> venv/bin/lint", "home/.ssh/key",
		"conda/bin/play", "conda/conda-meta/history",
		"venv/bin/lint", "venv/pyvenv.cfg", "venv/bin/python -> python/bin/python3", "python/bin/python3",
		"python/lib/os.py",
		"asdf/shims/tofu", "asdf/installs/tofu", "asdf/notes",
		"service/hook", "service/planwarden.yaml", "user/tool", "user/.ssh/key")
	must(t, os.Chmod(top+"/service/planwarden.yaml", 0o600))
	host, err := New(Options{
		Secrets: []Secret{{Path: top + "/service/planwarden.yaml"}, {Path: top + "/user", AllowByName: true}},
	})
	must(t, err)
	var got []string
	for _, rule := range host.OnPath(strings.ReplaceAll("@/home/bin:@/asdf/shims:@/service:@:@/user:@/absent:.:", "@",
		top)) {
		got = append(got, strings.TrimPrefix(rule.Path, top+"/"))
	}
	slices.Sort(got)
	if want := "asdf/installs asdf/shims conda home/bin python/bin/python3 python/lib service/hook " +
		"user/tool venv"; strings.Join(got, " ") != want {
		t.Errorf("allowed are %q", got)
	}
}

func TestAWrapperMayRunWhatItNames(t *testing.T) {
	top := folder(t, "a/tofu", "b/inner", "c/tofu", "c/notes", "d/secret")
	for name, script := range map[string]string{
		"/a/tofu":   "#!/bin/sh\ncat @/c/notes @/d/secret @/c\nexec \"${REAL:-@/b/inner}\"",
		"/b/inner":  "#!/bin/sh\n# called by @/a/tofu\nreal=@/c/tofu; exec $real",
		"/c/tofu":   "\x7fELF",
		"/d/secret": "#!/bin/sh",
	} {
		must(t, os.WriteFile(top+name, []byte(strings.ReplaceAll(script, "@", top)), 0o700))
	}
	host, err := New(Options{Secrets: []Secret{{Path: top + "/d/secret"}}})
	must(t, err)
	if got := host.Programs(top + "/a/tofu"); !slices.Equal(got,
		Allow(Read, top+"/a/tofu", top+"/b/inner", top+"/c/tofu")) {
		t.Errorf("allowed are %v", got)
	}
}

func TestWhichDenialsAreTheSandboxs(t *testing.T) {
	top := folder(t, "own/a", "own/link -> hidden/a", "shown/a", "hidden/a")
	rules := []Rule{{top + "/own", Write}, {top + "/shown", Read}}
	for log, want := range map[string]string{
		`{"detail":"open @/hidden/a: permission denied."}`:                                  "@/hidden/a",
		"Error: x\n\nopen\n@/own/link: permission\ndenied":                                  "@/hidden/a",
		"touch: cannot touch ‘@/shown/CANARY’: Permission denied":                           "@/shown",
		"open @/hidden/a: read-only file system":                                            "@/hidden/a",
		"PermissionError: [Errno 13] Permission denied: '@/hidden/a'":                       "@/hidden/a",
		"fatal: '@/hidden' does not appear to be a git\nrepository":                         "@/hidden",
		"sh: 1: @/own/a: Permission denied":                                                 "",
		"tee: @/on/the/node: Permission denied":                                             "",
		"read @/hidden/a\nroot@pve: Error 403 of the API, whose text is: Permission denied": "",
	} {
		if got := Denied([]byte(strings.ReplaceAll(log, "@/", top+"/")),
			rules); got != strings.ReplaceAll(want, "@", top) {
			t.Errorf("%s: got %q", log, got)
		}
	}
}

func TestAResolverAgreesWithResolve(t *testing.T) {
	top := folder(t, "a/b/c", "link -> a/b", "a/again -> link", "dangling -> absent", "loop -> loop")
	names := []string{"", "/a", "/b", "/c", "/link", "/again", "/dangling", "/loop", "/absent", "/.."}
	links := resolver{}
	for _, first := range names {
		for _, second := range names {
			for _, third := range names {
				path := top + first + second + third
				if got, want := links.resolve(path), resolve(path); got != want {
					t.Errorf("%s resolves to %s, want %s", path, got, want)
				}
			}
		}
	}
}
