package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/atomicfile"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

const (
	secretsDir = "planwarden-secrets"
	shortPoll  = "15s"
	header     = "# planwarden's configuration. `planwarden doctor` checks it.\n"
)

// read loads the configuration as it is. One that lacks forges or repos is fine.
func (s *session) read(context.Context) (err error) {
	data, err := os.ReadFile(s.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	s.document = document{text: cmp.Or(string(textfile.ToUTF8(data)), header)}
	s.before = &config.Server{}
	if len(data) > 0 {
		if s.before, err = s.loadUnfinished(); err != nil {
			return fmt.Errorf("%w\nsetup adds only to a configuration that it can read", err)
		}
	}
	s.hide(s.before.Secrets()...)
	if s.CAFile != "" {
		if s.CAFile, err = filepath.Abs(s.CAFile); err != nil {
			return err
		}
	}
	s.client, err = s.NewClient(cmp.Or(s.CAFile, s.before.CAFile))
	return err
}

func (s *session) loadUnfinished() (*config.Server, error) {
	cfg, err := config.Load(s.File)
	noForges, noRepos := s.document.find(key("forges")) == nil, s.document.find(key("repos")) == nil
	if !noForges && !noRepos {
		return cfg, err
	}
	finished := s.document
	if noForges {
		finished.set(field{key: "forges", value: "{gitea: {url: https://example.invalid, token: none}}"})
	}
	if noRepos {
		finished.set(field{key: "repos", value: "[{match: none/none}]"})
	}
	if cfg, err = s.load(finished.text); err != nil {
		return nil, err
	}
	if noForges {
		cfg.Forges = nil
	}
	if noRepos {
		cfg.Repos = nil
	}
	return cfg, nil
}

// load reads a text as the service would if it were the configuration.
func (s *session) load(text string) (*config.Server, error) {
	draft, err := atomicfile.Draft(filepath.Dir(s.File), []byte(text), 0o600)
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.Remove(draft) }()
	cfg, err := config.Load(draft)
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), draft, s.File))
	}
	return cfg, nil
}

// write makes the configuration say what was answered.
func (s *session) write(context.Context) (err error) {
	was := s.document.text
	s.editTop()
	secrets := s.editForge()
	s.editRepo()
	if s.document.err != nil {
		return fmt.Errorf("%s: %w", s.File, s.document.err)
	}
	dir := filepath.Dir(s.File)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	if err := writeSecrets(filepath.Join(dir, secretsDir), secrets); err != nil {
		return err
	}
	if s.after, err = s.load(s.document.text); err != nil {
		return fmt.Errorf("%s is left as it was, since setup's edit would not load: %w", s.File, err)
	}
	s.hide(s.after.Secrets()...)
	subject := doctor.Subject(s.File)
	if s.document.text == was && len(secrets) == 0 {
		s.out.Print(subject.OK("serves %s already, and is unchanged", s.path))
		return nil
	}
	if err := replaceFile(s.File, s.document.text); err != nil {
		return err
	}
	text := "now serves " + s.path
	if _, wasServed := s.before.Repo(s.name, s.path); wasServed {
		text = "updated"
	}
	if len(secrets) > 0 {
		text += ", with its secrets in " + filepath.Join(dir, secretsDir) + "/"
	}
	if len(s.before.Forges) > 0 {
		text += "; a running service needs a restart"
	}
	s.out.Print(subject.OK("%s", text))
	return nil
}

func (s *session) publicURL() string { return cmp.Or(s.PublicURL, s.before.PublicURL) }

func (s *session) editTop() {
	d := &s.document
	if s.PublicURL != "" && s.PublicURL != s.before.PublicURL {
		d.setAbove("forges", field{key: "public_url", value: scalar(s.PublicURL)})
		if listen := directListen(s.PublicURL); listen != "" && d.find(key("listen")) == nil {
			d.setAbove("forges", field{key: "listen", value: scalar(listen)})
		}
	}
	if s.CAFile != "" && s.CAFile != s.before.CAFile {
		d.setAbove("forges", field{key: "ca_file", value: scalar(s.CAFile)})
	}
	if s.publicURL() == "" && s.account.WebhookSecret == "" && d.find(key("poll")) == nil {
		d.setAbove("forges", field{key: "poll", value: shortPoll})
	}
}

// directListen returns the address to listen on for plain HTTP at a port, which no proxy is likely to serve.
func directListen(publicURL string) string {
	u, err := url.Parse(publicURL)
	switch {
	case err != nil || u.Scheme != "http" || u.Port() == "" || u.Path != "":
		return ""
	case u.Hostname() == "localhost" || net.ParseIP(u.Hostname()).IsLoopback():
		return u.Host
	}
	return ":" + u.Port()
}

// editForge returns the secrets that it refers to, by their files' names.
func (s *session) editForge() map[string]string {
	d, secrets := &s.document, map[string]string{}
	var fields []field
	store := func(key, secret string) {
		file := s.name + "-" + strings.ReplaceAll(key, "_", "-")
		secrets[file] = secret
		fields = append(fields, field{key: key, value: secretReference(file)})
	}
	old, exists := s.before.Forges[s.name]
	if !exists && s.name != s.site.kind {
		fields = append(fields, field{key: "kind", value: s.site.kind})
	}
	if !exists {
		fields = append(fields, field{key: "url", value: scalar(s.site.url)})
	}
	if s.account.Token != old.Token {
		store("token", s.account.Token)
	}
	if s.publicURL() != "" && old.WebhookSecret == "" {
		store("webhook_secret", rand.Text()+rand.Text())
	}
	switch entry := (field{key: s.name, fields: fields}); {
	case exists:
		for _, f := range fields {
			d.set(f, key("forges"), key(s.name))
		}
	case len(s.before.Forges) == 0:
		d.set(field{key: "forges", fields: []field{entry}})
	default:
		d.set(entry, key("forges"))
		s.pinRepos()
	}
	return secrets
}

func secretReference(file string) string { return scalar("${file:" + secretsDir + "/" + file + "}") }

// pinRepos keeps the entries that were written for the only forge from matching on a second.
func (s *session) pinRepos() {
	names := slices.Collect(maps.Keys(s.before.Forges))
	for i, entry := range s.before.Repos {
		if len(names) == 1 && entry.Forge == "" {
			s.document.set(field{key: "forge", value: scalar(names[0])}, key("repos"), index(i))
			s.before.Repos[i].Forge = names[0]
		}
	}
}

// entryIn returns the index of the entry under repos that serves the repository, or -1.
func (s *session) entryIn(cfg *config.Server) int {
	return slices.IndexFunc(cfg.Repos, func(entry config.Repo) bool {
		_, matches := (&config.Server{Repos: []config.Repo{entry}}).Repo(s.name, s.path)
		return matches
	})
}

func (s *session) editRepo() {
	i := s.entryIn(s.before)
	approvals := field{key: "approvals", value: strconv.Itoa(*cmp.Or(s.Approvals, new(1)))}
	switch {
	case i < 0:
		s.document.add("repos", []field{{key: "match", value: scalar(s.path)}, {key: "forge", value: scalar(s.name)}, approvals})
	case s.Approvals == nil || *s.Approvals == s.before.Repos[i].Approvals:
	case strings.EqualFold(s.before.Repos[i].Match, s.path):
		s.document.set(approvals, key("repos"), index(i))
	default:
		entry := s.before.Repos[i]
		s.out.Print(doctor.Subject("approvals").Warn(fmt.Sprintf("stay at %d, since the entry %s serves other repositories too", entry.Approvals, entry.Match),
			fmt.Sprintf("Change that entry, or put one for %s before it.", s.path)))
	}
}
