package setup

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
	adapter "github.com/planwarden/planwarden/internal/forge/gitlab"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
	"github.com/planwarden/planwarden/internal/testbed/gitlab"
)

// person answers in order, then gives up. screen has all that they would see.
type person struct {
	answers []string
	screen  strings.Builder
}

func (p *person) AskSecret(prompt string) (answer string, err error) {
	p.screen.WriteString(prompt)
	if len(p.answers) == 0 {
		return "", io.EOF
	}
	answer, p.answers = p.answers[0], p.answers[1:]
	return answer, nil
}

func (p *person) Ask(prompt string) (string, error) {
	answer, err := p.AskSecret(prompt)
	p.screen.WriteString(answer + "\n")
	return answer, err
}

func options(file string, screen io.Writer) Options {
	return Options{
		File: file, NoPlan: true, Printer: &doctor.Printer{Out: screen},
		NewClient: func(string) (*http.Client, error) { return http.DefaultClient, nil },
		NewForge: func(f config.Forge, client *http.Client) (forge.Forge, error) {
			return adapter.New(forge.Options{URL: f.URL, Token: f.Token, Client: client})
		},
	}
}

func converse(file string, answers ...string) (screen string, err error) {
	p := &person{answers: answers}
	o := options(file, &p.screen)
	o.Prompter = p
	err = Run(context.Background(), o)
	return p.screen.String(), err
}

func TestAWrongAnswerIsAskedForAgain(t *testing.T) {
	site, file := gitlab.New(t), filepath.Join(t.TempDir(), "planwarden.yaml")
	repo := site.NewRepo(t, testbed.Files{"README.md": "Infrastructure\n"})
	address, token, admin := site.URL()+"/"+repo.Path(), site.Token(testbed.Bot), site.Token(fakeforge.Admin)

	if _, err := converse(file, address, token); !errors.Is(err, errStopped) {
		t.Fatalf("giving up gave %v", err)
	}
	if left, _ := os.ReadDir(filepath.Dir(file)); len(left) > 0 {
		t.Fatalf("giving up left %v", left)
	}

	screen, err := converse(file, "prod", address, "mistyped-token", site.Token(testbed.Reader), token, "maybe", "No",
		"bot.example.com", "https://bot.example.com/", admin)
	if err != nil {
		t.Fatal(err, screen)
	}
	for _, want := range []string{
		"expected the address of one repository", "cannot log in", "may only read", "expected yes",
		"starts with https://", "webhook: created",
	} {
		if !strings.Contains(screen, want) {
			t.Errorf("%q is missing from:\n%s", want, screen)
		}
	}
	for _, secret := range []string{"mistyped-token", token, admin} {
		if strings.Contains(screen, secret) {
			t.Errorf("%q is shown in:\n%s", secret, screen)
		}
	}
	cfg, err := config.Load(file)
	if err != nil || cfg.Repos[0].Approvals != 0 || cfg.Forges["gitlab"].Token != token ||
		cfg.PublicURL != "https://bot.example.com" {
		t.Fatalf("got %+v, %v", cfg, err)
	}
	if screen, err := converse(file, ""); err != nil || !strings.Contains(screen, "is unchanged") {
		t.Fatalf("a second run asks only for the repository, but: %v\n%s", err, screen)
	}
}

func TestASecondRunDoesNotClaimThatTheWebhookIsMissing(t *testing.T) {
	site, file := gitlab.New(t), filepath.Join(t.TempDir(), "planwarden.yaml")
	repo := site.NewRepo(t, testbed.Files{"README.md": "Infrastructure\n"})
	screen, err := converse(file, site.URL()+"/"+repo.Path(), site.Token(testbed.Bot), "No",
		"https://bot.example.com", site.Token(fakeforge.Admin))
	if err != nil || !strings.Contains(screen, "webhook: created") {
		t.Fatal(err, screen)
	}
	screen, err = converse(file, "")
	if err != nil || !strings.Contains(screen, "may not see webhooks") || strings.Contains(screen, "add it by hand") {
		t.Errorf("a second run: %v\n%s", err, screen)
	}

	p := &person{answers: []string{"", ""}}
	o := options(file, &p.screen)
	o.Prompter, o.ResetWebhook = p, true
	err = Run(t.Context(), o)
	for _, want := range []string{"polls every 5m\n", "add it by hand", "If it exists already, edit it"} {
		if err != nil || !strings.Contains(p.screen.String(), want) {
			t.Errorf("with --reset-webhook, %q is missing: %v\n%s", want, err, &p.screen)
		}
	}
}
