package setup

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/repo/git"
)

// repoChange is what a repository needs before a root uses a moved state. setup pushes none of it.
type repoChange struct {
	// files are for the trial plan's commit. A nil content deletes its file.
	files map[string][]byte
	// steps tell a person how to make the change.
	steps []string
}

// afterMove returns the change that the repository needs for a move. It fails if the repository could not use the
// state, so call it before anything is copied.
func (b *defaultBranch) afterMove(m move, kind string) (repoChange, error) {
	settings := m.root.Settings
	switch {
	case cmp.Or(settings.Workspace, "default") != "default":
		return repoChange{}, fmt.Errorf("%s has a workspace, but a state on the Git host cannot have workspaces: "+
			"remove `workspace`, and give the root its values with var_files", rootName(m.root.Name))
	case settings.State != "" && settings.StateName != m.name:
		return repoChange{}, fmt.Errorf("%s gives this root the state_name %q: use that, or change it there first",
			config.ProjectFile, settings.StateName)
	case settings.State != "":
		return repoChange{}, nil
	}
	if b.project.FromAtlantis {
		return repoChange{}, fmt.Errorf("`state` is a setting of %s, which would take the place of atlantis.yaml: "+
			"describe the roots there first", config.ProjectFile)
	}
	project, entry, err := b.projectWithState(m, kind)
	if err != nil {
		return repoChange{}, err
	}
	change := repoChange{
		files: map[string][]byte{
			config.ProjectFile: project,
			// An override takes the place of a `local` backend too.
			path.Join(m.root.Path, "zz_moved_state_override.tf"): []byte("terraform {\n  backend \"http\" {}\n}\n"),
		},
		steps: []string{
			"Commit these changes together:",
			fmt.Sprintf("- In %s, in the root's entry under roots: %s", config.ProjectFile, entry),
			"- In the root's terraform block, in place of any other backend: backend \"http\" {}",
		},
	}
	// The engine would stop to ask whether to migrate it.
	committed := path.Join(m.root.Path, "terraform.tfstate")
	if _, err := fs.Stat(b.tree, committed); err == nil {
		change.files[committed] = nil
		change.steps = append(change.steps,
			"- git rm --cached "+committed+". Its secrets stay in the history, so change them.")
	}
	return change, nil
}

// projectWithState returns .planwarden.yaml with the state's settings added, and those settings as an entry of
// `roots`.
func (b *defaultBranch) projectWithState(m move, kind string) (text []byte, entry string, err error) {
	state := []field{{key: "state", value: kind}, {key: "state_name", value: fmt.Sprintf("%q", m.name)}}
	fields := append([]field{{key: "path", value: scalar(m.root.Path)}}, state...)
	if name := m.root.Settings.Name; name != "" {
		fields = slices.Insert(fields, 0, field{key: "name", value: scalar(name)})
	}
	own := slices.IndexFunc(b.project.Roots, func(entry config.Root) bool {
		return entry.Name == m.root.Settings.Name && path.Clean(entry.Path) == m.root.Path
	})
	d := document{text: string(b.projectText)}
	if own < 0 {
		d.add("roots", fields)
	} else {
		for _, f := range state {
			d.set(f, key("roots"), index(own))
		}
	}
	if d.err != nil {
		return nil, "", fmt.Errorf("%s: %w", config.ProjectFile, d.err)
	}
	if _, err := config.ParseProject(config.ProjectFile, []byte(d.text)); err != nil {
		return nil, "", fmt.Errorf("the state cannot be called %q: %w", m.name, err)
	}
	return []byte(d.text), flowMapping(fields), nil
}

// commit returns a commit of the default branch with the change. It exists only in setup's own mirror.
func (c repoChange) commit(ctx context.Context, b *defaultBranch) (string, error) {
	if len(c.files) == 0 {
		return b.tip, nil
	}
	draft := git.Draft{Name: "planwarden", Email: "planwarden@localhost", Message: "Use the moved state"}
	return b.mirror.CommitFiles(ctx, b.tip, c.files, draft)
}
