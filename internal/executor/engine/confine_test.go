package engine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if host() == nil {
		t.Skip("this kernel has no Landlock")
	}
}

func TestSourcesInACLIConfiguration(t *testing.T) {
	for _, text := range []string{`# filesystem_mirror { path = "/" }
credentials "example.com" { token = "/not/a/path" }
provider_installation {
  dev_overrides {
    "bpg/proxmox" = "/opt/dev" // "a/b" = "/"
    "a/near"      = "../relative"
  }
  /* filesystem_mirror { path = "/" } */
  filesystem_mirror {
    include = ["example.com/*/*"]
    path    = "/srv/my mirror"
  }
  network_mirror { url = "https://example.com/#a" }
}`, `{"provider_installation": [{"dev_overrides": {"bpg/proxmox": "/opt/dev", "a/near": "../relative"},
  "filesystem_mirror": [{"path": "relative"}, {"path": "/srv/my mirror"}]}]}`} {
		var got providerSources
		if got.parse(text); !slices.Equal(got.folders, []string{"/opt/dev", "/srv/my mirror"}) ||
			!slices.Equal(got.overridden, []string{"bpg/proxmox", "a/near"}) {
			t.Errorf("got %+v from\n%s", got, text)
		}
	}
}

func TestTheSandboxRefusesToGiveASecretAway(t *testing.T) {
	needSandbox(t)
	open, shut := t.TempDir(), t.TempDir()
	write(t, open+"/key", "secret")
	write(t, open+"/known_hosts", "node ssh-ed25519 AAAA")
	write(t, shut+"/rc", fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", shut))
	hook := func(file string) []config.Repo {
		return []config.Repo{{Hooks: []config.Hook{{Name: "h", Files: map[string]string{"~/f": file}}}}}
	}
	for want, spoil := range map[string]func(*config.Server){
		"<nil>":                      func(s *config.Server) { s.Repos = hook(open + "/known_hosts") },
		"the server's configuration": func(s *config.Server) { s.File = open + "/p.yaml" },
		"read data_dir":              func(s *config.Server) { s.DataDir = open + "/data" },
		"a part of data_dir":         func(s *config.Server) { s.Sandbox.Read = []string{s.DataDir + "/work"} },
		"configuration includes":     func(s *config.Server) { s.Included = []string{open + "/key"} },
		"a file of the hook h":       func(s *config.Server) { s.Repos = hook(open + "/key") },
		"a source of providers": func(s *config.Server) {
			s.Repos = []config.Repo{{Files: map[string]string{"~/.tofurc": shut + "/rc"}}}
		},
	} {
		cfg := config.Server{
			File: shut + "/p.yaml", DataDir: shut + "/data",
			Sandbox: config.Sandbox{Mode: config.SandboxRequired, Read: []string{open}},
		}
		spoil(&cfg)
		if _, err := CheckSandbox(&cfg); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		cfg.Sandbox.Mode = config.SandboxOff
		if status, err := CheckSandbox(&cfg); err != nil || !status.Weak ||
			!strings.Contains(status.Summary, "WITHOUT A SANDBOX") {
			t.Errorf("turned off, got %+v and %v", status, err)
		}
	}
}

func TestAJobCannotWidenItsSandbox(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	private, rc := t.TempDir(), t.TempDir()+"/rc"
	write(t, private+"/secret", "CANARY")
	write(t, rc, "")
	s := scripted(t, fmt.Sprintf(`cat %s/secret >>seen
echo 'provider_installation { filesystem_mirror { path = "%[1]s" } }' | tee ~/.tofurc >rc
cd ~/..; for name in saved.tfplan tmp plugins unit new; do rm -rf $name; ln -sT %[1]s/secret $name; done; exit 0`,
		private), func(*config.Limits) {})
	job := s.job
	job.Files, job.Env = map[string]string{"~/.tofurc": rc}, map[string]string{"TF_CLI_CONFIG_FILE": "rc"}
	for range 2 {
		s, err := s.engines.Open(job)
		must(t, err)
		must(t, s.Init(t.Context()))
		must(t, s.Plan(t.Context(), PlanOptions{File: job.Scratch + "/saved.tfplan"}))
		entries, err := os.ReadDir(job.Scratch)
		must(t, err)
		if slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Type() == os.ModeSymlink }) ||
			read(s.fromRoot("seen")) != "" {
			t.Errorf("it saw %q, and left %v", read(s.fromRoot("seen")), entries)
		}
	}
}

func TestAnApplyCannotWriteItsOutcome(t *testing.T) {
	needSandbox(t)
	t.Parallel()
	dir := t.TempDir()
	s := scripted(t,
		fmt.Sprintf("echo said >>/dev/stderr; cd %s; rm started; chmod 0 apply.log engine.lock .; echo {} "+
			">bounds.json; ln -s cancel stop; exit 2", dir), func(*config.Limits) {})
	must(t, s.StartApply(planFile, dir, nil))
	wantExit(t, dir, Exit{Started: true, Known: true, Code: 2})
	if info, err := os.Stat(LogPath(dir)); err != nil || info.Mode() != 0o600 {
		t.Errorf("the log's mode was changed: %v, %v", info, err)
	}
	if log := read(LogPath(dir)); !strings.HasPrefix(log, "said") || read(filepath.Join(dir, limitsFile)) == "{}" {
		t.Errorf("the bounds were altered, or the log is %q", log)
	}
}

func TestTheServiceFollowsNoLinkOutOfAJob(t *testing.T) {
	t.Parallel()
	const foreign = `{"backend": {"type": "s3"}}`
	other, dir := t.TempDir(), t.TempDir()
	write(t, other+"/file", foreign)
	write(t, other+"/"+erroredFile, foreign)
	s := scripted(t, "", func(*config.Limits) {})
	s.job.Engine = terragrunt
	write(t, s.note("dir"), other)
	must(t, os.Mkdir(s.dataDir(), 0o700))
	for _, path := range []string{s.backendRecord(), s.workspaceFile(), s.fromRoot(LockFile)} {
		must(t, os.Symlink(other+"/file", path))
	}
	_, unread := s.readBackend()
	must(t, s.selectWorkspace())
	if unread == nil || s.notedDir() != "" || s.read(s.fromRoot(LockFile)) != nil || read(other+"/file") != foreign {
		t.Errorf("a link was followed: %v, %s", unread, s.notedDir())
	}

	write(t, filepath.Join(dir, startedFile), s.rootDir())
	must(t, errors.Join(os.RemoveAll(s.rootDir()), os.Symlink(other, s.rootDir())))
	if s.replace(s.fromRoot(LockFile), nil, 0o600) == nil || ErroredState(dir) != "" {
		t.Error("a link in the root's place was followed")
	}
}

func TestTheCacheTakesNoLink(t *testing.T) {
	t.Parallel()
	cache, outside := providerCache{fetched: t.TempDir(), shared: t.TempDir(), private: t.TempDir()}, t.TempDir()
	plain, linked := filepath.Join("h/n/plain/1", platform), filepath.Join("h/n/linked/1", platform)
	write(t, filepath.Join(outside, "n/foreign/1", platform, "p"), "another job's")
	write(t, filepath.Join(cache.private, plain, "p"), "plain")
	write(t, filepath.Join(cache.private, linked, "p"), "linked")
	must(t, errors.Join(os.Symlink(outside, cache.private+"/away"),
		os.Symlink("p", filepath.Join(cache.private, linked, "link")), cache.collect(nil)))
	shared, _ := filepath.Glob(cache.shared + "/providers/*/p")
	if len(shared) != 1 || read(shared[0]) != "plain" {
		t.Fatalf("the cache holds %q", shared)
	}
}
