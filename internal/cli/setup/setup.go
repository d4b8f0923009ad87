// Package setup takes a repository from nothing to a trial plan. Each step
// compares what is wanted with what is there, so a second run changes nothing.
package setup

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan/redact"
)

// DefaultFile is where the service looks for its configuration.
const DefaultFile = "planwarden.yaml"

// Answers are what is known before anything is asked. Each may be left out.
type Answers struct {
	// Repo is a repository's web or clone URL, or its path.
	Repo string
	// Kind and URL are the forge's, where Repo does not tell them.
	Kind, URL string
	Token     string
	Approvals *int
	PublicURL string
	// AdminToken sets the webhook, and is not stored.
	AdminToken string
	// CAFile becomes the top-level ca_file or, with Customer, that customer's.
	CAFile string
	// Customer, unless empty, names the included file that gets the repository. With Agent, it gets an agent too.
	Customer string
	Agent    bool
	// StateFile is a local state to copy into the forge, as StateName. StateToken becomes the state_token.
	StateFile, StateName, StateToken string
}

// Options are what Run needs.
type Options struct {
	Answers
	// File is the configuration, which need not exist.
	File string
	// ResetWebhook sets the webhook even if it looks correct, since no forge shows its secret.
	ResetWebhook bool
	// Root is the root to try. NoPlan tries none.
	Root   string
	NoPlan bool

	// Prompter is nil when there is nobody to ask.
	Prompter Prompter
	Printer  *doctor.Printer

	NewClient func(caFile string) (*http.Client, error)
	NewForge  func(config.Forge, *http.Client) (forge.Forge, error)
	// NewPlanner returns a planner that keeps all its files in dir, and hides the secrets.
	NewPlanner func(cfg *config.Server, dir string, secrets []string) (*planner.Planner, error)
}

// session is one run of setup.
type session struct {
	Options
	out    *doctor.Printer
	client *http.Client
	// before is the configuration as it was found, and after as it is left.
	before, after *config.Server
	// dir is the absolute folder of File.
	dir string
	// drafts has the files that are being edited: File, and customers' files by absolute path. document is File's
	// draft.
	drafts   map[string]*draft
	document *document
	// target is the key in drafts of the file that has the repository's entry, or gets it.
	target string

	site site
	path string
	// name is the forge's key under forges, and account what is or will be there.
	name    string
	account config.Forge
	forge   forge.Forge
}

// Run sets one repository up. It writes nothing before the token is known to work.
func Run(ctx context.Context, o Options) error {
	s := &session{Options: o, out: o.Printer, drafts: map[string]*draft{}}
	s.hide(o.Token, o.AdminToken, o.StateToken)
	steps := []func(context.Context) error{
		s.checkCustomerFlags, s.read, s.findRepo, s.logIn, s.chooseFile, s.askPreferences, s.write,
		s.setWebhook, s.checkMergeGate, s.try,
	}
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return err
		}
	}
	command := ""
	if o.File != DefaultFile {
		command = " --config " + o.File
	}
	s.out.Say("")
	if s.out.Count(doctor.Failed) > 0 {
		return fmt.Errorf("%s is ready, but some checks failed: "+
			"fix what is marked FAIL, then run `planwarden setup%s` again", o.File, command)
	}
	first := ""
	if s.out.Count(doctor.Warning) > 0 {
		first = "check the warnings, "
	}
	start := fmt.Sprintf("start `planwarden serve%s`", command)
	if len(s.before.Forges) > 0 {
		start = fmt.Sprintf("run `planwarden reload%s` or %s", command, start)
	}
	s.out.Say(fmt.Sprintf("Next: %s%s, and open a %s that changes a root.", first, start, s.forge.Dialect().Noun))
	s.out.Say(fmt.Sprintf("After any change to %s, check it with `planwarden doctor%s`.", o.File, command))
	return nil
}

// checkMergeGate reports on the repository's merge settings. It leaves changing them to the team.
func (s *session) checkMergeGate(ctx context.Context) error {
	repo, _ := s.after.Repo(s.name, s.path)
	s.out.Print(doctor.MergeGate(ctx, s.forge, s.path, repo)...)
	return nil
}

func (s *session) hide(secrets ...string) {
	if s.out.Secrets == nil {
		s.out.Secrets = redact.New()
	}
	s.out.Secrets = s.out.Secrets.With(secrets...)
}

// explained turns a failed check into the error that ends setup.
func (s *session) explained(r doctor.Result) error {
	text := r.Subject + ": " + r.Text
	if r.Cause != nil {
		text += ": " + s.out.Secrets.String(r.Cause.Error())
	}
	return errors.New(strings.TrimSpace(text + ". " + r.Remedy))
}
