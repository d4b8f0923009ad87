package engine

import (
	"context"
	"encoding/json"
	"path/filepath"
	"regexp"
)

// remoteSource matches a `terraform.source` that is not a path: a URL, a forced getter, an SSH address or a host name.
var remoteSource = regexp.MustCompile(`://|::|^[^/]+@|^[^./][^/]*\.[^/]+/`)

// renderedUnit is a unit's configuration, as `terragrunt render` prints it.
type renderedUnit struct {
	Dependency  map[string]dependency    `json:"dependency"`
	Generate    map[string]generatedFile `json:"generate"`
	RemoteState struct {
		Generate generatedFile `json:"generate"`
	} `json:"remote_state"`
	Terraform struct {
		Source string `json:"source"`
	} `json:"terraform"`
}

type generatedFile struct {
	Path string `json:"path"`
}

// render returns the unit's configuration, or nil if Terragrunt cannot render it.
func (s *Session) render(ctx context.Context) (unit *renderedUnit) {
	c := s.command(nil, "render", "--json")
	c.writable = []string{s.job.Tree, s.home(), s.tmpDir(), s.note("")}
	printed, err := s.output(ctx, c)
	if err != nil || json.Unmarshal(printed, &unit) != nil {
		return nil
	}
	return unit
}

// UnitLayout says which files Terragrunt creates for a unit. Its paths are relative to the checkout.
type UnitLayout struct {
	// WorkDir is where the engine runs.
	WorkDir string
	// Rendered is true if Terragrunt could render the unit. Otherwise the fields below are unknown.
	Rendered bool
	// Generated lists the files that the unit's generate blocks and its remote_state write.
	Generated []string
	// LocalSource is true if the unit's code is copied from the checkout, and not downloaded.
	LocalSource bool
}

// UnitLayout returns the unit's layout. Call it after Mocked. For a root without Terragrunt, only WorkDir is set.
func (s *Session) UnitLayout() UnitLayout {
	fromTop := func(path string) string {
		if !filepath.IsAbs(path) {
			path = filepath.Join(s.workDir(), path)
		}
		relative, _ := filepath.Rel(s.job.Tree, s.hostPath(path)) // Both are absolute.
		return relative
	}
	layout := UnitLayout{WorkDir: fromTop(".")}
	if s.rendered == nil {
		return layout
	}
	layout.Rendered = true
	layout.LocalSource = !remoteSource.MatchString(s.rendered.Terraform.Source)
	layout.Generated = []string{fromTop(s.rendered.RemoteState.Generate.Path)}
	for _, file := range s.rendered.Generate {
		layout.Generated = append(layout.Generated, fromTop(file.Path))
	}
	return layout
}
