package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/plan/explain"
	"github.com/planwarden/planwarden/internal/repo/git"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/scratch"
	"github.com/planwarden/planwarden/rules"
)

const (
	rootsSubject doctor.Subject = "roots"
	trialSubject doctor.Subject = "trial plan"
)

// defaultBranch is the code that setup tries.
type defaultBranch struct {
	// dir holds the mirror and the plans' files.
	dir    string
	mirror *git.Repo
	tip    string
	tree   fs.FS
	// projectText is empty if the repository has no .planwarden.yaml.
	projectText []byte
	project     config.Project
	roots       []roots.Root
}

func (b *defaultBranch) names() (names []string) {
	for _, root := range b.roots {
		names = append(names, root.Name)
	}
	return names
}

// try lists what the default branch's roots lack. Then it plans one root, or each root whose state it moves. It works
// in a temporary folder, since a running service owns data_dir.
func (s *session) try(ctx context.Context) error {
	if entry, _ := s.after.Repo(s.name, s.path); entry.Agent != "" {
		if s.StateFile != "" {
			return errors.New("--state-file: only the agent could verify the move with a plan: " +
				"run `tofu init -migrate-state` where the state file is")
		}
		s.out.Print(s.agentSteps(entry.Agent))
		return nil
	}
	dir, err := os.MkdirTemp("", "planwarden-")
	if err != nil {
		return err
	}
	defer func() { _ = scratch.Remove(dir) }()
	branch := &defaultBranch{dir: dir, mirror: git.New(filepath.Join(dir, "mirrors"), s.after.CAFile).Repo(s.path)}
	if branch.tip, err = s.fetch(ctx, branch.mirror); err != nil {
		remedy := "If the repository is empty, push your code first."
		s.out.Print(rootsSubject.Fail("the default branch cannot be fetched", remedy).Because(err))
		return ctx.Err()
	}
	root, err := s.survey(ctx, branch)
	if err == nil && root == "" && s.StateFile != "" {
		err = errors.New("--state-file: the default branch has no root that could use it")
	}
	if err != nil || root == "" || s.NoPlan {
		return err
	}
	moves, err := s.chooseMoves(branch)
	if err != nil {
		return err
	}
	for _, m := range moves {
		if err := s.moveState(ctx, branch, m); err != nil {
			return err
		}
	}
	if len(moves) > 0 {
		return nil
	}
	planned, err := s.plan(ctx, branch, branch.tip, root)
	if planned != nil {
		s.out.Print(verdict(planned))
	}
	return err
}

// plan plans a root at a commit. If there is no result, not even a failed plan, it prints why and returns nil.
func (s *session) plan(ctx context.Context, branch *defaultBranch, commit, root string) (*record.Plan, error) {
	s.out.Say(fmt.Sprintf("      Planning %s; nothing is applied…", rootName(root)))
	dir, err := os.MkdirTemp(branch.dir, "plan-")
	if err != nil {
		return nil, err
	}
	p, err := s.NewPlanner(s.after, dir, s.after.Secrets())
	if err != nil {
		return nil, err
	}
	job := planner.Job{Repo: s.plannerRepo(branch), Owner: "setup", Source: record.Source{Tip: commit}, Root: root}
	result, err := p.Plan(ctx, job)
	if err != nil {
		s.out.Print(trialSubject.Fail("could not be made", "").Because(err))
		return nil, ctx.Err()
	}
	return result.Plan, nil
}

func (s *session) plannerRepo(branch *defaultBranch) planner.Repo {
	entry, _ := s.after.Repo(s.name, s.path)
	return planner.Repo{
		Mirror: branch.mirror, Path: s.path, Config: entry,
		Forge:  forgestate.Site{Kind: s.site.kind, URL: s.site.url},
		Remote: func(ctx context.Context) (forge.Remote, error) { return s.forge.Remote(ctx, s.path, 0) },
	}
}

func (s *session) fetch(ctx context.Context, mirror *git.Repo) (tip string, err error) {
	if err := git.CheckGit(ctx); err != nil {
		return "", err
	}
	return doctor.FetchDefaultBranch(ctx, s.forge, s.path, mirror)
}

// survey reads the branch, and prints its roots and their needs. It returns the root to try, or "".
func (s *session) survey(ctx context.Context, branch *defaultBranch) (string, error) {
	tree, err := s.plannerRepo(branch).Clone(ctx, branch.tip, s.client, s.after.Limits)
	if err != nil {
		return "", err
	}
	entry, _ := s.after.Repo(s.name, s.path)
	project, err := entry.ReadProject(tree)
	if err != nil {
		s.out.Print(rootsSubject.Fail("cannot be found", "Correct it on the default branch.").Because(err))
		return "", nil
	}
	branch.tree, branch.project = tree, project
	branch.projectText, _ = fs.ReadFile(tree, config.ProjectFile) // It was just read, or is absent.
	branch.roots = roots.Discover(tree, project)
	paths, byRoot := branch.names(), map[string][]need{}
	for _, root := range branch.roots {
		id := config.RootID{Folder: root.Path, Name: root.Name}
		byRoot[root.Name] = lacking(tree, root, entry.ForRoot(config.Ownership{Root: id, Owners: []config.RootID{id}}))
	}
	if len(paths) == 0 {
		remedy := "A root module is a folder of .tf files. Add one in a " + s.forge.Dialect().Noun +
			", and planwarden will plan it."
		s.out.Print(rootsSubject.Warn("the default branch has no root module, so there is nothing to plan", remedy))
		return "", tree.Err()
	}
	s.out.Print(rootsSubject.OK("found %d: %s", len(paths), fewOf(paths)))
	s.out.Print(listNeeds(paths, byRoot)...)
	s.out.Print(doctor.UnusedRootSettings(rootsSubject, entry, branch.roots)...)
	if s.Root != "" && !slices.Contains(paths, path.Clean(s.Root)) {
		return "", fmt.Errorf("--root %s is not one of the roots: %s", s.Root, fewOf(paths))
	}
	fewestNeeds := slices.MinFunc(paths, func(a, b string) int { return len(byRoot[a]) - len(byRoot[b]) })
	return path.Clean(cmp.Or(s.Root, fewestNeeds)), tree.Err()
}

func verdict(p *record.Plan) doctor.Result {
	if p.Review == nil {
		lines := []string{"Fix what the engine reports:"}
		for _, d := range p.Errors {
			lines = append(lines, strings.Join(strings.Fields(strings.TrimSuffix(d.Summary, ".")+". "+d.Detail), " "))
			if explanation, known := explain.Error(d); known {
				lines = append(lines, explanation.Text)
			}
		}
		return trialSubject.Fail(rootName(p.Root)+" cannot be planned", strings.Join(lines, "\n"))
	}
	text := fmt.Sprintf("%s, with %s: %s", rootName(p.Root), p.Engine, report.Headline(*p.Review))
	var blocks []string
	for _, f := range p.Review.Findings {
		if f.Severity == rules.Block {
			blocks = append(blocks, f.Message)
		}
	}
	switch {
	case len(blocks) > 0:
		return trialSubject.Warn(text, strings.Join(blocks, "\n"))
	case !p.Review.Empty():
		return trialSubject.Warn(text, "The default branch differs from the state. "+
			"If these resources exist already, check the backend and the variables before any apply.")
	}
	return trialSubject.OK("%s", text)
}
