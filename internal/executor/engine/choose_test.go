package engine

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/download"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/mirror"
)

// fakeRelease returns a program that only prints its version.
func fakeRelease(name, release string) string {
	title := strings.Replace(titles[name], "Terragrunt", "terragrunt version", 1)
	return fmt.Sprintf("#!/bin/sh\necho %s v%s\n", title, release)
}

// versionCase describes a root. Its pin, if set, is for engine.
type versionCase struct{ engine, setting, pin, required string }

func (w versionCase) job(t *testing.T) Job {
	t.Helper()
	job := newJob(t, w.engine, fmt.Sprintf("terraform {\n required_version = %q\n}", w.required))
	if job.Version = w.setting; w.pin != "" {
		job.Pins = []roots.Pin{{Program: w.engine, File: "pinfile", Values: strings.Split(w.pin, " | ")}}
	}
	return job
}

// chosen returns the programs that a job gets, or the error.
func chosen(t *testing.T, engines *Engines, job Job) string {
	t.Helper()
	s, err := engines.Open(job)
	must(t, err)
	if err := s.choosePrograms(t.Context(), readInitInputs(job.Tree, s.rootDir())); err != nil {
		return err.Error()
	}
	return s.Version(t.Context())
}

func TestAVersionFilePicksTheRelease(t *testing.T) {
	bin := t.TempDir()
	for name, release := range map[string]string{"": "1.9.1", "-1.8": "1.8.3", "-1.10": "1.10.2", "-1.10.0": "1.10.0"} {
		write(t, filepath.Join(bin, tofu+name), fakeRelease(tofu, release))
	}
	write(t, filepath.Join(bin, terragrunt), "#!/bin/sh\necho terragrunt version latest")
	t.Setenv("PATH", bin)
	engines := New(Options{})
	for w, want := range map[versionCase]string{
		{tofu, "", "1.8.3", ""}:                  "OpenTofu 1.8.3",
		{tofu, "", "v1.10.0", ">= 1.6"}:          "OpenTofu 1.10.0",
		{tofu, "", "1.10", ""}:                   "OpenTofu 1.10.2",
		{tofu, "", "latest", ""}:                 "OpenTofu 1.10.2",
		{tofu, "", "latest-allowed", "< 1.10"}:   "OpenTofu 1.9.1",
		{tofu, "", `latest:^1\.8\.[0-9]\+$`, ""}: "OpenTofu 1.8.3",
		{tofu, "", "latest:1.8", ""}:             "OpenTofu 1.8.3",
		{tofu, "", "min-required", ">= 1.9.2"}:   "OpenTofu 1.10.0",
		{tofu, "", ">= 1.8, < 1.10.1", ""}:       "OpenTofu 1.10.0",
		{tofu, "", "system", ""}:                 "OpenTofu 1.9.1",
		{tofu, "", "1.7.0 | 1.8.3 | 1.9.1", ""}:  "OpenTofu 1.8.3",
		{tofu, "", "ref:main | system", ""}:      "OpenTofu 1.9.1",
		{tofu, "~> 1.8", "1.8.3", ""}:            "OpenTofu 1.8.3",
		{tofu, "1.10.0", "1.8.3", ""}:            "OpenTofu 1.10.0",
		{tofu, "1.10.0", "nonsense", ""}:         "OpenTofu 1.10.0",
		{terragrunt, "", "latest", ""}:           "under Terragrunt",
		{terragrunt, "", "1.0.6", ""}:            "Installed: terragrunt of an unknown version",
		{tofu, "", "nonsense", ""}:               `"nonsense" in pinfile is not a version of tofu`,
		{tofu, "", "latest:(", ""}:               "is not a version of tofu",
		{tofu, "", "1.1", ""}:                    `no installed tofu meets "1.1" in pinfile`,
		{tofu, "", "1.7.0", ""}:                  "`engine_downloads` allows no download",
		{terraform, "", "1.5.7", ""}: "" +
			`terraform is not on the service's PATH, and the root asks for "1.5.7"`,
		{tofu, "", "1.8.3", ">= 1.9"}: "" +
			`"1.8.3" in pinfile, and ">= 1.9" in the required_version of r/main.tf`,
	} {
		if got := chosen(t, engines, w.job(t)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", w, got)
		}
	}
}

func withDownloads(t *testing.T, opts Options, dir string, m *mirror.Server) *Engines {
	t.Helper()
	var err error
	opts.Downloads, err = download.New(dir, m.Settings(">= 1.0, < 1.13"), http.DefaultClient)
	must(t, err)
	return New(opts)
}

func TestAMissingReleaseIsDownloaded(t *testing.T) {
	bin, m := t.TempDir(), mirror.New(t)
	write(t, filepath.Join(bin, terraform), fakeRelease(terraform, "1.12.0"))
	t.Setenv("PATH", bin)
	for name, releases := range map[string][]string{
		tofu: {"1.8.3", "1.10.0", "1.10.2", "1.12.1", "1.13.0"}, terraform: {"1.5.7"}, terragrunt: {"1.0.6"},
	} {
		for _, release := range releases {
			m.Publish(name, release, []byte(fakeRelease(name, release)))
		}
	}
	m.Publish(terraform, "1.6.0", []byte(fakeRelease(terraform, "1.0.0")))
	m.Publish(terraform, "1.6.1", []byte("cut short"))
	for w, want := range map[versionCase]string{
		{terraform, "", "1.6.1", ""}:         "the download of terraform 1.6.1 does not run",
		{tofu, "", "", ""}:                   "OpenTofu 1.12.1",
		{tofu, "", "1.10.0", ""}:             "OpenTofu 1.10.0",
		{tofu, "", "min-required", ">= 1.9"}: "OpenTofu 1.10.0",
		{"", "", "", "~> 1.10.0"}:            "OpenTofu 1.10.2",
		{"", "", "", ">= 1.12"}:              "Terraform 1.12.0",
		{"", "", "", "1.5.7"}:                "Terraform 1.5.7",
		{terragrunt, "", "1.0.6", ""}:        "Terraform 1.12.0 under Terragrunt 1.0.6",
		{terragrunt, "", "latest", ""}:       "only by its exact version",
		{tofu, "", "1.13.0", ""}:             "`engine_downloads` allows (>= 1.0, < 1.13)",
		{tofu, "", "1.9.9", ""}:              "cannot download tofu 1.9.9",
		{terraform, "", "1.6.0", ""}:         "the download of terraform 1.6.0 is version 1.0.0",
	} {
		if got := chosen(t, withDownloads(t, Options{}, t.TempDir(), m), w.job(t)); !strings.Contains(got, want) {
			t.Errorf("%q: got %s", w, got)
		}
	}

	// Another replica applies with the release of the plan, and then keeps to that one.
	engines, job := withDownloads(t, Options{}, t.TempDir(), m), versionCase{engine: tofu}.job(t)
	for _, job.Releases = range []map[string]string{{tofu: "1.10.0"}, nil} {
		if got := chosen(t, engines, job); got != "OpenTofu 1.10.0" {
			t.Errorf("with %v: got %s", job.Releases, got)
		}
	}
}

func TestADownloadRunsInTheSandboxAndCannotBeChangedThere(t *testing.T) {
	t.Parallel()
	if host() == nil {
		t.Skip("the kernel has no sandbox")
	}
	cfg := &config.Server{DataDir: t.TempDir(), Sandbox: config.Sandbox{Mode: config.SandboxRequired}}
	confined, err := NewSandbox(cfg)
	must(t, err)
	m, dir := mirror.New(t), filepath.Join(cfg.DataDir, "cache", "engines")
	program := fmt.Sprintf(`#!/bin/sh
[ "$1" = --version ] && exec echo OpenTofu v1.7.7
(chmod 777 "$0"; echo >>"$0"; mv "$0" "$0.old"; mkdir "${0%%/*}/../1.7.8") 2>/dev/null
exec %s "$@"
`, testbed.Tool(t, tofu))
	m.Publish(tofu, "1.7.7", []byte(program))
	s, err := withDownloads(t, Options{Sandbox: confined}, dir, m).Open(versionCase{tofu, "", "1.7.7", ">= 1.6"}.job(t))
	must(t, err)
	must(t, s.Init(t.Context()))
	must(t, s.Plan(t.Context(), PlanOptions{File: planFile}))

	path := filepath.Join(dir, tofu, "1.7.7", tofu)
	info, err := os.Stat(path)
	must(t, err)
	changed := info.Mode() != 0o500 || info.Size() != int64(len(program)) || exists(dir+"/tofu/1.7.8")
	if s.program.Path != path || changed {
		t.Errorf("%s ran, and the download has the mode %s and %d bytes", s.program.Path, info.Mode(), info.Size())
	}
}
