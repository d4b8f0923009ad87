package doctor

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/engine"
	"github.com/planwarden/planwarden/internal/repo/git"
)

func checkGit(ctx context.Context) []Result {
	const subject Subject = "git"
	if err := git.CheckGit(ctx); err != nil {
		const remedy = "Install git 2.38 or later, and put it on the service's PATH."
		return []Result{subject.Fail("cannot be used", remedy).Because(err)}
	}
	return []Result{subject.OK("can merge without a checkout")}
}

func (d doctor) checkEngines(ctx context.Context) (results []Result) {
	const engine Subject = "engine"
	programs := slices.Clone(d.Config.Engines)
	for _, name := range []string{"tofu", "terraform", "terragrunt"} {
		if path, err := exec.LookPath(name); err == nil {
			programs = append(programs, config.Engine{Name: name, Path: path})
		}
	}
	var checks []check
	for _, program := range programs {
		checks = append(checks, func(ctx context.Context) []Result {
			version, err := versionOf(ctx, program.Path)
			if err != nil && program.Version == "" {
				const remedy = "Install it again, or remove it from the service's PATH."
				return []Result{engine.Fail(program.Path+" does not run", remedy).Because(err)}
			} else if program.Version != "" {
				version = program.Name + " " + program.Version + ", as configured,"
			}
			return []Result{engine.OK("%s at %s", version, program.Path)}
		})
	}
	// Terragrunt only wraps the others.
	installed := slices.ContainsFunc(programs, func(program config.Engine) bool { return program.Name != "terragrunt" })
	downloadable := d.Config.EngineDownloads.Tofu != nil || d.Config.EngineDownloads.Terraform != nil
	if !installed && !downloadable && d.worksHere() {
		const remedy = "Put one on the service's PATH, list it under `engines`, or allow it under `engine_downloads`."
		results = append(results, engine.Fail("neither tofu nor terraform is installed", remedy))
	}
	return append(results, together(ctx, checks)...)
}

func versionOf(ctx context.Context, path string) (string, error) {
	cmd := exec.CommandContext(ctx, path, "--version")
	// Like any engine, it does not get the secrets in our environment.
	cmd.Env = []string{"CHECKPOINT_DISABLE=1", "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	line, _, _ := strings.Cut(strings.TrimSpace(string(out)), "\n")
	return line, err
}

func (d doctor) checkDataDir(context.Context) []Result {
	const data Subject = "data_dir"
	dir := d.Config.DataDir
	if err := writable(dir, d.Config.StoreFile()); err != nil {
		const remedy = "Run this as the service's user. Make that user the folder's owner, or choose another data_dir."
		return []Result{data.Fail(dir+" cannot be written", remedy).Because(err)}
	}
	info, err := os.Stat(dir)
	switch {
	case err != nil:
		return []Result{data.OK("%s can be created", dir)}
	case info.Mode().Perm()&0o007 != 0:
		return []Result{data.Warn(dir+" is open to every user, and holds plans with their secrets", "chmod 700 "+dir)}
	}
	return []Result{data.OK("%s can be written", dir)}
}

// writable checks that dir and the store file can be written. If dir does not exist, it checks the nearest parent that
// does.
func writable(dir, storeFile string) error {
	// Only bbolt's lock is exclusive, so this does not disturb a running service.
	if store, err := os.OpenFile(storeFile, os.O_RDWR, 0); err == nil {
		_ = store.Close()
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for {
		probe, err := os.CreateTemp(dir, ".doctor-")
		if err == nil {
			return errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
		if !errors.Is(err, fs.ErrNotExist) || dir == filepath.Dir(dir) {
			return err
		}
		dir = filepath.Dir(dir)
	}
}

func (d doctor) checkSandbox(context.Context) []Result {
	const subject = Subject("sandbox")
	status, err := engine.CheckSandbox(d.Config)
	switch {
	case err != nil:
		return []Result{subject.Fail("keeps the service from starting", "").Because(err)}
	case status.Weak:
		return []Result{subject.Warn(status.Summary, "See docs/security.md.")}
	}
	return []Result{subject.OK("%s", status.Summary)}
}
