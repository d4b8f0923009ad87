package engine

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/support/scratch"
)

// ModuleHash follows Init. It hashes the files of the downloaded modules, and is "" if there are none.
// A branch or a range of versions may give other files to the next init.
func (s *Session) ModuleHash() (string, error) {
	if !exists(s.modulesDir()) {
		return "", nil
	}
	var terms []string
	err := s.inside(s.modulesDir(), func(root *os.Root, top string) error {
		return fs.WalkDir(root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && entry.Name() == ".git":
				return fs.SkipDir
			case entry.IsDir(), entry.Name() == ".git", name == filepath.Join(top, moduleManifest):
				return nil
			}
			description, err := describeFile(root, name, entry)
			terms = append(terms, name[len(top):], description)
			return err
		})
	})
	if err != nil {
		return "", fmt.Errorf("read the downloaded modules: %w", err)
	}
	if len(terms) == 0 {
		return "", nil
	}
	return hashing.Sum(terms...), nil
}

// describeFile returns a link's text, or else a file's hash and whether it can be run.
func describeFile(root *os.Root, name string, entry fs.DirEntry) (string, error) {
	if entry.Type() == fs.ModeSymlink {
		target, err := root.Readlink(name)
		return "link " + target, err
	}
	info, err := root.Lstat(name)
	if err != nil {
		return "", err
	}
	if info.Size() > maxPackage {
		return "", fmt.Errorf("%s: %w", name, errOversized)
	}
	file, err := openRegular(root, name)
	if err != nil {
		return "", err
	}
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%x %t", sum.Sum(nil), info.Mode()&0o100 != 0), errors.Join(err, file.Close())
}

// bareUnit has Terragrunt download a source, and run nothing of the request's.
const bareUnit = "terraform {\n  source = get_env(\"PLANWARDEN_SOURCE\")\n}\n"

// DownloadSource follows Mocked. It downloads a unit's remote `terraform.source` once more, where no hook of the unit
// can add to it, and returns that folder. It returns "" if there is no such source, or it cannot be had.
func (s *Session) DownloadSource(ctx context.Context) (string, error) {
	if s.rendered == nil || !remoteSource.MatchString(s.rendered.Terraform.Source) {
		return "", nil
	}
	dir := filepath.Join(s.job.Scratch, "source")
	unit := filepath.Join(dir, "terragrunt.hcl")
	if err := errors.Join(s.resetHome(), scratch.Empty(dir), s.replace(unit, []byte(bareUnit), 0o600)); err != nil {
		return "", err
	}
	env := moduleEnv(s.job.ModuleTokens, s.env)
	env["PLANWARDEN_SOURCE"] = s.rendered.Terraform.Source // With it, the shim runs no engine.
	c := s.command(env, "init")
	c.dir, c.writable = dir, []string{dir, s.home(), s.tmpDir()}
	// Terragrunt refuses a source that has only the code that the unit generates, but has downloaded it by then.
	err := s.execute(ctx, c)
	if _, refused := errors.AsType[*Error](err); err != nil && !refused {
		return "", err
	}
	copies, _ := fs.Glob(os.DirFS(dir), UnitCache+"/*/*")
	if len(copies) != 1 {
		return "", nil
	}
	return filepath.Join(dir, copies[0]), nil
}
