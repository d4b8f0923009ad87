package setup

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/cli/doctor"
	"github.com/planwarden/planwarden/internal/config"
)

const customersPattern = "customers/*.yaml"

// customerName matches a name that is valid for both a file and an agent.
var customerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_-]{0,63}$`)

func (s *session) checkCustomerFlags(context.Context) error {
	switch {
	case s.Customer != "" && !customerName.MatchString(s.Customer):
		return errors.New("--customer: " +
			"expected a name of up to 64 letters, digits, dashes and underscores, such as acme")
	case s.Agent && s.Customer == "":
		return errors.New("--agent needs --customer NAME, which names the agent too")
	}
	return nil
}

// pathOf returns the path of the file that config.Repo.File names.
func (s *session) pathOf(file string) string {
	switch {
	case file == "":
		return s.File
	case filepath.IsAbs(file):
		return filepath.Clean(file)
	}
	return filepath.Join(s.dir, file)
}

// shown returns a path from pathOf as the user would write it.
func (s *session) shown(path string) string {
	if name, err := filepath.Rel(s.dir, path); path != s.File && err == nil && filepath.IsLocal(name) {
		return filepath.Join(filepath.Dir(s.File), name)
	}
	return path
}

// customerPath returns the path of the customer's file, which may not exist yet.
// included is false if no `include` pattern covers it.
func (s *session) customerPath() (path string, included bool) {
	for _, entry := range s.before.Repos {
		if entry.File != "" && strings.TrimSuffix(filepath.Base(entry.File), filepath.Ext(entry.File)) == s.Customer {
			return s.pathOf(entry.File), true
		}
	}
	for _, pattern := range append(slices.Clip(s.before.Include), customersPattern) {
		file := strings.Replace(strings.Replace(pattern, "**/", "", 1), "*", s.Customer, 1)
		if strings.HasSuffix(pattern, "*") {
			file += ".yaml"
		}
		if config.IsGlob(pattern) && !config.IsGlob(file) {
			path = s.pathOf(file)
			included = slices.Contains(s.before.Include, pattern)
			break
		}
	}
	return path, included
}

// chooseFile finds the file that has the repository's entry, or that will get it.
func (s *session) chooseFile(context.Context) error {
	entry, served := s.before.Repo(s.name, s.path)
	s.target = s.pathOf(entry.File)
	if s.Customer != "" {
		s.target, _ = s.customerPath()
	}
	for _, fault := range s.before.Faults {
		if s.pathOf(fault.File) == s.target {
			return fmt.Errorf("%s\nsetup adds only to a file that it can read", fault.Reason)
		}
	}
	switch {
	case entry.Broken != "":
		return fmt.Errorf("%s is stopped: %s\nFix that, and run setup again", s.path, entry.Broken)
	case !served || s.pathOf(entry.File) == s.target:
	case entry.File != "" || !config.IsGlob(entry.Match):
		return fmt.Errorf("the entry %s in %s serves this repository: move that entry to %s, or leave --customer out",
			entry.Match, s.shown(s.pathOf(entry.File)), s.shown(s.target))
	default:
		text := "is no longer served by the entry " + entry.Match + ", and loses that entry's settings"
		s.out.Print(doctor.Subject(s.path).Warn(text, "Copy the settings that it needs to "+s.shown(s.target)+"."))
	}
	return nil
}

// customersAgent returns the agent that is to serve the repository, or "". A customer's entries share one.
func (s *session) customersAgent() string {
	for _, entry := range s.before.Repos {
		if s.Customer != "" && s.pathOf(entry.File) == s.target && entry.Agent != "" {
			return entry.Agent
		}
	}
	if s.Agent {
		return s.Customer
	}
	return ""
}

func (s *session) agentTokenFile() string { return "agent-" + s.Customer + "-token" }

// editCustomer makes the main file include the customer's file, and adds ca_file and the agent to the customer's file.
// It adds the agent's new token to secrets.
func (s *session) editCustomer(secrets map[string]string) {
	if s.Customer == "" {
		return
	}
	if _, included := s.customerPath(); !included {
		s.document.addScalar("include", scalar(customersPattern))
	}
	d := s.documentAt(s.target)
	if old := d.find(key("ca_file")); s.CAFile != "" && (old == nil || old.GetToken().Value != s.CAFile) {
		d.setAbove("repos", field{key: "ca_file", value: scalar(s.CAFile)})
	}
	name := s.customersAgent()
	if _, exists := s.before.Agents[name]; name == "" || exists {
		return
	}
	secrets[s.agentTokenFile()] = rand.Text() + rand.Text()
	token := field{key: "token", value: s.secretReference(s.target, s.agentTokenFile())}
	agent := field{key: scalar(name), fields: []field{token}}
	if d.find(key("agents")) == nil {
		d.setAbove("repos", field{key: "agents", fields: []field{agent}})
	} else {
		d.set(agent, key("agents"))
	}
}

// agentSteps says how to set up the agent. It replaces the trial plan, which would need the customer's network and
// credentials.
func (s *session) agentSteps(agent string) doctor.Result {
	text := "the agent " + agent + " plans this repository"
	if _, existed := s.before.Agents[agent]; existed {
		return trialSubject.Skip(text, "Check that an entry under repos in the agent's own file matches "+s.path+".")
	}
	server := s.after.PublicURL
	if server == "" {
		server = "HTTPS_ADDRESS_OF_THIS_SERVER"
	}
	return trialSubject.Warn(text+", and is not installed yet", fmt.Sprintf(
		"Copy %s to a host in the customer's network, as agent.token. Write this agent.yaml beside it:\n"+
			"  server: %s\n  token: ${file:agent.token}\n  repos:\n    - match: %s\n"+
			"For the .deb or the image, add `data_dir: /var/lib/planwarden-agent`.\n"+
			"Add the cluster's credentials, as docs/agents.md says. Run `planwarden reload` here.\n"+
			"Then run `planwarden doctor --agent` and `planwarden agent` there.",
		filepath.Join(filepath.Dir(s.File), secretsDir, s.agentTokenFile()), server, scalar(s.path)))
}
