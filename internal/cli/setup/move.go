package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/forge/forgestate"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
	"github.com/planwarden/planwarden/internal/repo/roots"
	"github.com/planwarden/planwarden/internal/report"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

// move is the copying of one root's state file into the forge.
type move struct {
	root roots.Root
	file string
	text []byte
	// name is the root's state_name.
	name string
}

func (m move) subject() doctor.Subject { return doctor.Subject("state of " + rootName(m.root.Name)) }

// hasLocalState reports whether a root uses the local backend. It is false for Terragrunt units, whose backend setup
// cannot change.
func hasLocalState(root roots.Root) bool {
	return cmp.Or(root.Backend, "local") == "local" && root.Engine != "terragrunt" && root.Declined == ""
}

// chooseMoves returns the moves that the flags or a person ask for.
func (s *session) chooseMoves(branch *defaultBranch) ([]move, error) {
	brand := forgestate.Brand(s.site.kind)
	local := slices.DeleteFunc(slices.Clone(branch.roots), func(root roots.Root) bool {
		if s.Root == "" {
			return !hasLocalState(root)
		}
		// Its settings may have been committed before the state was moved.
		awaitsState := s.StateFile != "" && root.Settings.State != ""
		return root.Name != path.Clean(s.Root) || !hasLocalState(root) && !awaitsState
	})
	switch {
	case s.StateFile == "" && (s.Prompter == nil || s.NoPlan || brand == "" || len(local) == 0):
		return nil, nil
	case s.StateFile == "":
		return s.askMoves(branch, local)
	case brand == "":
		return nil, errors.New("--state-file: this Git host cannot store state: declare a backend, such as s3, " +
			"and run `tofu init -migrate-state` where the state file is")
	case len(local) == 0 && s.Root != "":
		return nil, fmt.Errorf("--state-file: %s has a backend of its own, or cannot be planned: "+
			"move its state with `tofu init -migrate-state`", s.Root)
	case len(local) != 1:
		return nil, fmt.Errorf("--state-file: use --root to say which root module the state belongs to: %s",
			fewOf(branch.names()))
	}
	m := move{root: local[0], name: cmp.Or(s.StateName, s.suggestName(local[0]))}
	if err := m.read(s.StateFile); err != nil {
		return nil, fmt.Errorf("--state-file: %w", err)
	}
	return []move{m}, nil
}

func (s *session) askMoves(branch *defaultBranch, local []roots.Root) (moves []move, err error) {
	var wanted bool
	err = s.ask(question{
		intro:  forgestate.Brand(s.site.kind) + " can keep the state of a root. Your state file stays as it is.",
		prompt: "Copy a local state file there now?", preset: "no",
		accept: func(answer string) (err error) {
			wanted, err = yesOrNo(answer)
			return err
		},
	})
	if err != nil || !wanted {
		return nil, err
	}
	for _, root := range local {
		m, err := s.askMove(branch, root)
		if err != nil {
			return nil, err
		}
		if m.file != "" {
			moves = append(moves, m)
		}
	}
	return moves, nil
}

func (s *session) askMove(branch *defaultBranch, root roots.Root) (move, error) {
	m := move{root: root}
	err := s.ask(question{
		prompt: "Path of the terraform.tfstate of " + rootName(root.Name) + ", or Enter to skip it",
		accept: func(answer string) error {
			if answer == "" {
				return nil
			}
			return m.read(answer)
		},
	})
	if err != nil || m.file == "" {
		return m, err
	}
	err = s.ask(question{
		prompt: "Its name in " + forgestate.Brand(s.site.kind), preset: s.suggestName(root),
		accept: func(answer string) error {
			m.name = answer
			_, err := branch.afterMove(m, s.site.kind)
			return err
		},
	})
	return m, err
}

func yesOrNo(answer string) (bool, error) {
	yes, understood := map[string]bool{"y": true, "yes": true, "n": false, "no": false}[strings.ToLower(answer)]
	if !understood {
		return false, errors.New("expected yes or no")
	}
	return yes, nil
}

var notInStateName = regexp.MustCompile(`[^A-Za-z0-9_]+`)

// suggestName starts with the repository's name, since on Gitea all of an owner's repositories share the names.
func (s *session) suggestName(root roots.Root) string {
	name := notInStateName.ReplaceAllString(path.Base(s.path)+"-"+root.Name, "-")
	return cmp.Or(root.Settings.StateName, strings.Trim(name, "-"))
}

func (m *move) read(file string) error {
	// No shell has expanded an answer to a question.
	if home, err := os.UserHomeDir(); err == nil && strings.HasPrefix(file, "~/") {
		file = home + file[1:]
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	text = textfile.ToUTF8(text) // PowerShell's `state pull >` writes UTF-16.
	if err := forgestate.CheckFile(text); err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	m.file, m.text = file, text
	return nil
}

// moveState copies the state into the forge. Then it plans the root with that state, as if the repository already had
// the new settings.
func (s *session) moveState(ctx context.Context, branch *defaultBranch, m move) error {
	change, err := branch.afterMove(m, s.site.kind)
	if err != nil {
		return err
	}
	commit, err := change.commit(ctx, branch)
	if err != nil {
		return err
	}
	if err := s.upload(ctx, m); err != nil {
		return fmt.Errorf("the state of %s is not moved: %w", rootName(m.root.Name), err)
	}
	planned, err := s.plan(ctx, branch, commit, m.root.Name)
	if planned == nil {
		return err
	}
	s.out.Print(judgeMove(m, planned))
	if len(change.steps) > 0 && planned.Review != nil {
		steps := append(change.steps, "Until then, apply nothing with the local file: the copy would fall behind.")
		s.out.Print(m.subject().Warn("the repository does not use it yet", strings.Join(steps, "\n")))
	}
	return nil
}

func (s *session) upload(ctx context.Context, m move) error {
	token, err := s.findStateToken()
	if err != nil {
		return err
	}
	state := forgestate.State{
		Site: forgestate.Site{Kind: s.site.kind, URL: s.site.url}, Path: s.path, Name: m.name,
		Token: forgestate.Token{Value: token}, Client: s.client,
	}
	outcome, err := state.Create(ctx, m.text)
	if err != nil {
		return err
	}
	text := map[forgestate.Outcome]string{
		forgestate.Created: "copied to %s as %s; %s is kept",
		forgestate.Same:    "%s has it already as %s; %s is kept",
		forgestate.Newer:   "%s has a later version as %s, which stays; %s is out of date",
	}[outcome]
	s.out.Print(m.subject().OK(text, forgestate.Brand(s.site.kind), m.name, m.file))
	return s.keepStateToken(token)
}

// judgeMove judges a plan that used a moved state. Only a plan without changes proves that the state is this root's.
func judgeMove(m move, p *record.Plan) doctor.Result {
	switch {
	case p.Review == nil:
		return verdict(p)
	case p.Review.Empty():
		return m.subject().OK("a plan with it, by %s, shows no changes", p.Engine)
	}
	return m.subject().Fail("a plan with it shows changes, so the move cannot be verified: "+report.Headline(*p.Review),
		"If a plan of the default branch with the local file shows the same changes, continue as below.\n"+
			"If it was another root's file, delete the state "+m.name+" on the Git host, and run setup again.")
}
