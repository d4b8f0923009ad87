package engine

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/scratch"
	"github.com/planwarden/planwarden/internal/testbed"
)

const usesLocal = `terraform {
  required_providers {
    local = { source = "example.com/acme/local" }
  }
}
resource "local_file" "a" {
  filename = "a"
  content  = "a"
}
`

// mirrorOf returns a CLI configuration whose one source is a folder with this package, and the package's path.
func mirrorOf(t *testing.T, pkg []byte) (rc, path string) {
	t.Helper()
	mirror := t.TempDir()
	rc, path = mirror+"/rc", mirror+"/example.com/acme/local/"+testbed.LocalProvider
	write(t, rc, fmt.Sprintf("provider_installation {\n filesystem_mirror { path = %q }\n}", mirror))
	write(t, path, string(pkg))
	return rc, path
}

// stubPackage is enough for init, which runs no provider.
func stubPackage(t *testing.T, content string) []byte {
	t.Helper()
	var pkg strings.Builder
	archive := zip.NewWriter(&pkg)
	file, err := archive.Create("terraform-provider-local_v2.9.0")
	must(t, err)
	_, err = file.Write([]byte(content))
	must(t, errors.Join(err, archive.Close()))
	return []byte(pkg.String())
}

func openWith(t *testing.T, engines *Engines, engine, rc, lock string) *Session {
	t.Helper()
	job := newJob(t, engine, usesLocal)
	job.CacheScope, job.Env = "repo", map[string]string{"TF_CLI_CONFIG_FILE": rc}
	if lock != "" {
		write(t, filepath.Join(job.Tree, "r", LockFile), lock)
	}
	s, err := engines.Open(job)
	must(t, err)
	return s
}

func providerOf(t *testing.T, s *Session) string {
	t.Helper()
	dir, err := filepath.EvalSymlinks(s.dataDir() + "/providers/example.com/acme/local/2.9.0/" + platform)
	must(t, err)
	return dir
}

// Twenty roots start on a cold cache, half of them with a lock file, while the first of them plans.
func TestParallelInitsShareOneProvider(t *testing.T) {
	t.Parallel()
	rc, _ := mirrorOf(t, testbed.LocalProviderZip(t))
	apart := openWith(t, New(Options{}), tofu, rc, "")
	must(t, apart.Init(t.Context()))
	locks, engines := []string{"", read(apart.fromRoot(LockFile))}, New(Options{CacheDir: t.TempDir(), Sandbox: host()})

	sessions, first := make([]*Session, 20), ""
	var running sync.WaitGroup
	workers := make(chan struct{}, 8)
	for i := range sessions {
		sessions[i] = openWith(t, engines, tofu, rc, locks[i%2])
		running.Go(func() {
			workers <- struct{}{}
			defer func() { <-workers }()
			err := sessions[i].Init(t.Context())
			if i == 0 && err == nil {
				if first, err = scratch.Seal(engines.opts.CacheDir + "/providers/" +
					filepath.Base(providerOf(t, sessions[0]))); err == nil {
					err = sessions[0].Plan(t.Context(), PlanOptions{File: planFile})
				}
			}
			if err != nil {
				t.Errorf("root %d: %#v", i, err)
			}
		})
	}
	running.Wait()
	shared, _ := filepath.Glob(engines.opts.CacheDir + "/providers/*/*")
	if len(shared) != 1 {
		t.Fatalf("the cache holds %q", shared)
	}
	info, err := os.Stat(shared[0])
	must(t, err)
	if last, err := scratch.Seal(filepath.Dir(shared[0])); err != nil || last != first || info.Mode()&0o222 != 0 {
		t.Errorf("the shared provider was rewritten, or could be: %v, %v", info.Mode(), err)
	}
	for _, s := range sessions {
		if used := providerOf(t, s); filepath.Base(used) != filepath.Base(filepath.Dir(shared[0])) {
			t.Errorf("a root has a copy of its own in %s", used)
		}
	}
}

func TestACachedProviderIsNotFetchedAgain(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		rc, pkg := mirrorOf(t, stubPackage(t, "first"))
		engines := New(Options{CacheDir: t.TempDir(), Sandbox: host()})
		first := openWith(t, engines, engine, rc, "")
		must(t, first.Init(t.Context()))

		write(t, pkg, string(stubPackage(t, "second")))
		for _, lock := range []string{"", read(first.fromRoot(LockFile))} {
			s := openWith(t, engines, engine, rc, lock)
			must(t, s.Init(t.Context()))
			if used := providerOf(t, s); used != providerOf(t, first) ||
				read(used+"/terraform-provider-local_v2.9.0") != "first" {
				t.Errorf("with the lock file %q, the provider comes from %s", lock, used)
			}
		}
		stranger := openWith(t, engines, engine, rc, "")
		stranger.job.CacheScope = "another repo"
		if must(t, stranger.Init(t.Context())); providerOf(t, stranger) == providerOf(t, first) {
			t.Error("with no lock file, another repository's package was trusted")
		}
	})
}

func TestACachedProviderIsKeptFromOtherRepositories(t *testing.T) {
	t.Parallel()
	if host() == nil {
		t.Skip("this kernel has no sandbox")
	}
	rc, _ := mirrorOf(t, stubPackage(t, "private"))
	engines := New(Options{CacheDir: t.TempDir(), Sandbox: host()})
	owner := openWith(t, engines, tofu, rc, "")
	must(t, owner.Init(t.Context()))
	pkg, lock := providerOf(t, owner), read(owner.fromRoot(LockFile))
	reads := func(s *Session) bool {
		s.job.Hooks = []config.Hook{{Name: "read", When: config.BeforePlan, Command: "cat " + pkg + "/terraform-*"}}
		return s.BeforePlan(t.Context()) == nil
	}
	stranger := func(rc string) *Session {
		s := openWith(t, engines, tofu, rc, lock)
		s.job.CacheScope = "another repo"
		return s
	}

	// It knows the package's checksum, and its own source has another.
	otherRC, _ := mirrorOf(t, stubPackage(t, "other"))
	if s := stranger(otherRC); s.Init(t.Context()) == nil || reads(s) || !reads(owner) {
		t.Error("the package is not its owner's alone")
	}
	s := stranger(rc)
	if must(t, s.Init(t.Context())); providerOf(t, s) != pkg || !reads(s) {
		t.Error("a repository that fetched the same package does not share it")
	}
}

func TestADamagedProviderIsFetchedAgain(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		rc, _ := mirrorOf(t, stubPackage(t, "sound"))
		engines := New(Options{CacheDir: t.TempDir(), Sandbox: host()})
		first := openWith(t, engines, engine, rc, "")
		must(t, first.Init(t.Context()))
		program := providerOf(t, first) + "/terraform-provider-local_v2.9.0"
		for _, lock := range []string{"", read(first.fromRoot(LockFile))} {
			must(t, errors.Join(os.Remove(program), os.WriteFile(program, nil, 0o500)))
			// With a lock file, an engine may repair the package by itself.
			err := openWith(t, engines, engine, rc, lock).Init(t.Context())
			if (err != nil || lock == "") &&
				!strings.Contains(fmt.Sprint(err), "example.com/acme/local/2.9.0 was damaged") {
				t.Errorf("with the lock file %q, init gave %v", lock, err)
			}
			if must(t, openWith(t, engines, engine, rc, lock).Init(t.Context())); read(program) != "sound" {
				t.Errorf("with the lock file %q, the package stays damaged", lock)
			}
		}
	})
}

func TestDevOverridesNeedNoRegistry(t *testing.T) {
	bothEngines(t, func(t *testing.T, engine string) {
		dir := t.TempDir()
		must(t, os.Symlink(testbed.Tool(t, "terraform-provider-local"), dir+"/terraform-provider-local"))
		write(t, dir+"/rc",
			fmt.Sprintf("provider_installation {\n dev_overrides { \"example.com/acme/local\" = %q }\n"+
				" filesystem_mirror { path = %[1]q }\n}", dir))
		s := openWith(t, newEngines(), engine, dir+"/rc", "")
		must(t, s.Init(t.Context()))
		must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))

		write(t, s.fromRoot("more.tf"), `resource "absent_thing" "a" {}`)
		if err := s.Init(t.Context()); err == nil {
			t.Error("a provider that is nowhere went unreported")
		}
	})
}

func TestTheReleaseIsChosenAmongThoseInstalled(t *testing.T) {
	bin, elsewhere := t.TempDir(), t.TempDir()
	for name, printed := range map[string]string{
		"tofu": "OpenTofu v1.9.1", "tofu-old": "OpenTofu v1.6.0", "tofu-1.10": "OpenTofu v1.10.2",
		"tofu1.11":  "OpenTofu v1.11.0-rc1",
		"terraform": "Terraform v1.15.5", "terragrunt": "terragrunt version v1.0.6",
		"terragrunt0": "terragrunt version latest",
	} {
		write(t, filepath.Join(bin, name), "#!/bin/sh\necho "+printed)
	}
	write(t, elsewhere+"/legacy", "#!/bin/sh\necho Terraform v1.5.7")
	t.Setenv("PATH", bin)
	engines := New(Options{Programs: []config.Engine{{Name: terraform, Path: elsewhere + "/legacy"}}})
	for _, tt := range []struct{ engine, version, required, want string }{
		{"", "", ">= 1.6", "OpenTofu 1.9.1"},
		{"", "", ">= 1.10", "OpenTofu 1.11.0-rc1"},
		{"", "< 1.11", ">= 1.10", "OpenTofu 1.10.2"},
		{"", "", "~> 1.15", "Terraform 1.15.5"},
		{terraform, "", "", "Terraform 1.5.7"},
		{terragrunt, "", "", "OpenTofu 1.9.1 under Terragrunt 1.0.6"},
		{terragrunt, "< 1", "~> 1.10.0", "OpenTofu 1.10.2 under Terragrunt 0"},
		{tofu, "1.6.0", "", "no installed tofu meets \"1.6.0\" in the root's `version`. Installed: tofu 1.9.1, " +
			"tofu 1.10.2, tofu 1.11.0-rc1."},
	} {
		job := newJob(t, tt.engine, `module "m" { source = "../m" }`)
		write(t, job.Tree+"/m/main.tf", fmt.Sprintf("terraform {\n required_version = %q\n}", tt.required))
		job.Version = tt.version
		s, err := engines.Open(job)
		must(t, err)
		var got string
		if err := s.choosePrograms(t.Context(), readInitInputs(job.Tree, s.rootDir())); err != nil {
			got = err.Error()
		} else {
			got = s.Version(t.Context())
		}
		if !strings.HasPrefix(got, tt.want) {
			t.Errorf("%+v: got %s", tt, got)
		}
	}
}
