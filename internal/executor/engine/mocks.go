package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// outputs are the outputs of a dependency, decoded from JSON.
type outputs map[string]any

// readOutputs reads the outputs that the shim recorded. Each of its files has a line with a folder, followed by what
// `output -json` printed in that folder.
func (s *Session) readOutputs() error {
	notes, err := os.ReadDir(s.note("outputs"))
	if err != nil {
		return err
	}
	s.outputs = map[string]outputs{}
	for _, note := range notes {
		dir, printed, _ := bytes.Cut(s.read(filepath.Join(s.note("outputs"), note.Name())), []byte("\n"))
		var described map[string]struct{ Value any }
		if err := json.Unmarshal(firstObject(printed), &described); err != nil {
			return fmt.Errorf("read the outputs of a dependency: %w", err)
		}
		values := outputs{}
		for name, output := range described {
			values[name] = output.Value
		}
		s.outputs[s.unitAt(string(dir))] = values
	}
	return nil
}

// unitAt returns the path, relative to the checkout, of the unit that a folder or a configuration file belongs to.
func (s *Session) unitAt(path string) string {
	path = s.hostPath(path)
	unit, err := filepath.Rel(s.job.Tree, s.fromRoot(path))
	if err != nil {
		return path
	}
	unit, _, _ = strings.Cut("./"+strings.TrimSuffix(unit, "terragrunt.hcl"), "/"+UnitCache)
	return filepath.Clean(unit)
}

// dependency is a dependency block, as Terragrunt renders it.
type dependency struct {
	Path     string   `json:"config_path"`
	Mocks    outputs  `json:"mock_outputs"`
	Commands []string `json:"mock_outputs_allowed_terraform_commands"`
	Strategy string   `json:"mock_outputs_merge_strategy_with_state"`
	Merge    bool     `json:"mock_outputs_merge_with_state"`
	// Skip is skip_outputs. If it is true or Enabled is false, the block always yields its mock outputs.
	Skip    bool  `json:"skip"`
	Enabled *bool `json:"enabled"`
}

// Mocked lists the dependencies whose mock outputs went into a unit's plan. Call it after Plan. suspects are the
// dependencies for which discovery found mock outputs, as paths relative to the checkout.
func (s *Session) Mocked(ctx context.Context, suspects []string) []string {
	if !s.isUnit() {
		return nil
	}
	s.rendered = s.render(ctx)
	if s.rendered == nil {
		return s.mocked(nil, suspects)
	}
	return s.mocked(s.rendered.Dependency, suspects)
}

// mocked decides for each rendered dependency block by its settings. Terragrunt does not render a block that comes
// through read_terragrunt_config, so any other dependency counts as mocked if it gave no outputs. If no block is
// rendered at all, every suspect counts as mocked.
func (s *Session) mocked(rendered map[string]dependency, suspects []string) []string {
	mocked := map[string]bool{}
	for _, d := range rendered {
		path := s.unitAt(d.Path)
		mocked[path] = mocked[path] || d.mocks(s.outputs[path])
	}
	for _, path := range slices.AppendSeq(slices.Clone(suspects), maps.Keys(s.outputs)) {
		if _, judged := mocked[path]; !judged {
			mocked[path] = len(s.outputs[path]) == 0 || len(rendered) == 0 && slices.Contains(suspects, path)
		}
	}
	maps.DeleteFunc(mocked, func(_ string, is bool) bool { return !is })
	return slices.Sorted(maps.Keys(mocked))
}

// mocks reports whether a plan gets any mock output, given the real outputs that were read.
func (d dependency) mocks(read outputs) bool {
	switch {
	case len(d.Mocks) == 0:
		return false
	case len(read) == 0, d.Skip, d.Enabled != nil && !*d.Enabled:
		return true
	case len(d.Commands) > 0 && !slices.Contains(d.Commands, "plan"):
		return false
	case d.Strategy == "no_merge" || d.Strategy == "" && !d.Merge:
		return false
	}
	return fillsIn(d.Mocks, read, d.Strategy != "" && d.Strategy != "shallow")
}

// FillsIn reports whether mocks has a key that the real outputs of a dependency lack. Call it after a unit's Plan.
func (s *Session) FillsIn(dependency string, mocks map[string]any, deep bool) bool {
	read, wasRead := s.outputs[dependency]
	return wasRead && fillsIn(mocks, read, deep)
}

// fillsIn reports whether a merge takes anything from mocks.
func fillsIn(mocks, read map[string]any, deep bool) bool {
	for name, mock := range mocks {
		value, present := read[name]
		inner, isMap := mock.(map[string]any)
		innerRead, _ := value.(map[string]any)
		if !present || deep && isMap && fillsIn(inner, innerRead, deep) {
			return true
		}
	}
	return false
}
