package setup

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
)

const (
	secretsDir = "planwarden-secrets"
	shortPoll  = "15s"
	header     = "# planwarden's configuration. `planwarden doctor` checks it.\n"

	customerHeader = "# A customer's file. After a change, run `planwarden reload`.\n"
	reloadNote     = "a running service needs `planwarden reload`"
)

// read loads the configuration as it is. It accepts a file without forges or repos.
func (s *session) read(context.Context) (err error) {
	if s.dir, err = filepath.Abs(filepath.Dir(s.File)); err != nil {
		return err
	}
	s.document = s.documentAt(s.File)
	if s.document.err != nil {
		return s.document.err
	}
	s.before = &config.Server{}
	if s.document.text != header {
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
	s.client, err = s.NewClient(s.serversCAFile())
	return err
}

// serversCAFile returns the top-level ca_file. A customer's is not trusted for the forge.
func (s *session) serversCAFile() string {
	if s.Customer != "" {
		return s.before.CAFile
	}
	return cmp.Or(s.CAFile, s.before.CAFile)
}

func (s *session) loadUnfinished() (*config.Server, error) {
	noForges := s.document.find(key("forges")) == nil
	noRepos := s.document.find(key("repos")) == nil && s.document.find(key("include")) == nil
	finished := *s.document
	if noForges {
		finished.set(field{key: "forges", value: "{gitea: {url: https://example.invalid, token: none}}"})
	}
	if noRepos {
		finished.set(field{key: "repos", value: "[{match: none/none}]"})
	}
	cfg, err := config.LoadDraft(s.File, map[string]string{s.File: finished.text})
	if err != nil {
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

// write saves the answers in the configuration.
func (s *session) write(context.Context) error {
	s.editTop()
	secrets := s.editForge()
	s.editCustomer(secrets)
	s.editRepo()
	edited, err := s.save(secrets)
	if err != nil {
		return err
	}
	target := s.shown(s.target)
	if len(edited) == 0 && len(secrets) == 0 {
		s.out.Print(doctor.Subject(target).OK("serves %s already, and is unchanged", s.path))
		return nil
	}
	for _, file := range edited {
		if file != target {
			s.out.Print(doctor.Subject(file).OK("updated"))
		}
	}
	text := "now serves " + s.path
	if s.ownEntry() >= 0 {
		text = "updated"
	}
	if len(secrets) > 0 {
		text += ", with its secrets in " + filepath.Join(filepath.Dir(s.File), secretsDir) + "/"
	}
	if len(s.before.Forges) > 0 {
		text += "; " + reloadNote
	}
	s.out.Print(doctor.Subject(target).OK("%s", text))
	return nil
}

func (s *session) publicURL() string { return cmp.Or(s.PublicURL, s.before.PublicURL) }

func (s *session) editTop() {
	d := s.document
	if s.PublicURL != "" && s.PublicURL != s.before.PublicURL {
		d.setAbove("forges", field{key: "public_url", value: scalar(s.PublicURL)})
		if listen := directListen(s.PublicURL); listen != "" && d.find(key("listen")) == nil {
			d.setAbove("forges", field{key: "listen", value: scalar(listen)})
		}
	}
	if s.serversCAFile() != s.before.CAFile {
		d.setAbove("forges", field{key: "ca_file", value: scalar(s.CAFile)})
	}
	if s.publicURL() == "" && s.account.WebhookSecret == "" && d.find(key("poll")) == nil {
		d.setAbove("forges", field{key: "poll", value: shortPoll})
	}
}

// directListen returns the address to listen on if publicURL is plain HTTP with a port, which suggests that there is
// no proxy. Otherwise it returns "".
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

// editForge adds or updates the forge's entry. It returns the new secrets, by file name.
func (s *session) editForge() map[string]string {
	d := s.document
	secrets := map[string]string{}
	var fields []field
	store := func(key, secret string) {
		file := s.name + "-" + strings.ReplaceAll(key, "_", "-")
		secrets[file] = secret
		fields = append(fields, field{key: key, value: s.secretReference(s.File, file)})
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

// pinRepos keeps the entries that were written for the only forge from matching on a second.
func (s *session) pinRepos() {
	names := slices.Collect(maps.Keys(s.before.Forges))
	if len(names) != 1 {
		return
	}
	var broken []string
	for _, fault := range s.before.Faults {
		broken = append(broken, fault.File)
		s.out.Print(doctor.Subject(fault.File).Warn("cannot be edited, so its entries match on the new Git host too",
			"When you fix that file, give each of its entries `forge: "+names[0]+"`."))
	}
	for i, entry := range s.before.Repos {
		if entry.Forge == "" && !slices.Contains(broken, entry.File) {
			s.setInEntry(s.before, i, field{key: "forge", value: scalar(names[0])})
			s.before.Repos[i].Forge = names[0]
		}
	}
}

// ownEntry returns the index of the entry that served the repository before, if the target file has it, or -1.
func (s *session) ownEntry() int {
	if i := s.before.EntryIndex(s.name, s.path); i >= 0 && s.pathOf(s.before.Repos[i].File) == s.target {
		return i
	}
	return -1
}

func (s *session) editRepo() {
	i := s.ownEntry()
	approvals := field{key: "approvals", value: strconv.Itoa(*cmp.Or(s.Approvals, new(1)))}
	agent := field{key: "agent", value: scalar(s.customersAgent())}
	if i < 0 {
		fields := []field{{key: "match", value: scalar(s.path)}, {key: "forge", value: scalar(s.name)}, approvals}
		if s.customersAgent() != "" {
			fields = append(fields, agent)
		}
		s.documentAt(s.target).add("repos", fields)
		return
	}
	entry := s.before.Repos[i]
	if s.Agent && entry.Agent == "" {
		s.setInEntry(s.before, i, agent)
	}
	switch {
	case s.Approvals == nil || *s.Approvals == entry.Approvals:
	case strings.EqualFold(entry.Match, s.path):
		s.setInEntry(s.before, i, approvals)
	default:
		s.out.Print(doctor.Subject("approvals").Warn(
			fmt.Sprintf("stay at %d, since the entry %s serves other repositories too", entry.Approvals, entry.Match),
			fmt.Sprintf("Change that entry, or put one for %s before it.", s.path)))
	}
}
