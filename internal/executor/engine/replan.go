package engine

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// encryptedPlan reports whether a saved plan has OpenTofu's own encryption. Such a plan is JSON, and not a zip file.
func (s *Session) encryptedPlan(file string) bool {
	var content []byte
	limit := int64(s.engines.opts.Limits.PlanSize)
	_ = s.inside(file, into(&content, limit)) // What cannot be read is refused elsewhere.
	return bytes.HasPrefix(content, []byte("{")) && bytes.Contains(content, []byte(`"encrypted_data"`))
}

// planAlone replaces a unit's encrypted plan, whose code cannot be compared with the unit's copy. It makes the new plan
// without Terragrunt, so that no hook can give the engine code that differs from the code on disk.
func (s *Session) planAlone(ctx context.Context, file string, extra environment) error {
	code, err := s.hashCode()
	if err := errors.Join(err, s.resetHome()); err != nil {
		return err
	}
	// The shim has recorded the arguments that Terragrunt added, such as var files. Of two -out flags, the last counts.
	noted := strings.FieldsFunc(string(s.read(s.note("arguments"))), func(r rune) bool { return r == 0 })
	flags := noted[min(1, len(noted)):]
	second := filepath.Join(s.job.Scratch, "second.tfplan")
	env := maps.Clone(s.unitVariables)
	maps.Copy(env, extra)
	c := call{
		step: "plan", dir: s.workDir(), env: s.environ(env),
		args:     slices.Concat([]string{s.program.Path, "plan"}, flags, []string{"-out=" + second}),
		writable: []string{s.job.Tree, s.home(), s.tmpDir()},
	}
	checkWrites, err := s.writeOnce(&c, second, "the saved plan")
	if err != nil {
		return err
	}
	failure := s.execute(ctx, c)
	if err := checkWrites(); err != nil {
		return err
	}
	if failure != nil {
		return failure
	}
	for _, path := range slices.Sorted(maps.Keys(code)) {
		if hashOf(s.read(path)) != code[path] {
			return changedAfterReading(filepath.Base(path))
		}
	}
	return os.Rename(second, file)
}

// hashCode hashes each file of code in the checkout, by its path.
func (s *Session) hashCode() (map[string]string, error) {
	code := map[string]string{}
	err := filepath.WalkDir(s.job.Tree, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && hclfile.IsConfiguration(entry.Name()) {
			code[path] = hashOf(s.read(path))
		}
		return err
	})
	return code, err
}
