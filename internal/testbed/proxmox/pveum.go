package proxmox

import (
	"slices"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

// pveum runs a script of pveum commands, such as the manual gives, and returns each token by its name.
// It knows only the commands that make roles, users, grants and tokens without privilege separation.
func (s *Server) pveum(t testing.TB, script string) (tokens map[string]string) {
	t.Helper()
	tokens = map[string]string{}
	roles, users := map[string]string{}, map[string]Grants{}
	grant := func(at, user, role string) {
		if users[user] == nil || roles[role] == "" {
			t.Fatalf("pveum: there is no user %s, or no role %s", user, role)
		}
		users[user][at] += " " + roles[role]
	}
	for line := range strings.Lines(strings.ReplaceAll(script, "\\\n", "")) {
		words := strings.Fields(line)
		is := func(form string) bool { return matches(words, strings.Fields(form)) }
		switch {
		case is("pveum role add _ --privs _"):
			roles[words[3]] = strings.ReplaceAll(words[5], ",", " ")
		case is("pveum user add _"):
			users[words[3]] = Grants{}
		case is("pveum acl modify _ --users _ --roles _"):
			for _, user := range splitList(words[5]) {
				for _, role := range splitList(words[7]) {
					grant(words[3], user, role)
				}
			}
		case is("pveum user token add _ _ --privsep 0") && users[words[4]] != nil:
			tokens[words[5]] = s.AddToken(words[4]+"!"+words[5], users[words[4]])
		default:
			t.Fatalf("pveum: cannot run %q", line)
		}
	}
	return tokens
}

// matches compares words with a form, in which "_" stands for any word.
func matches(words, form []string) bool {
	return slices.EqualFunc(words, form, func(word, wanted string) bool { return wanted == "_" || word == wanted })
}

// The roles of the manual, each by a text that only its block of commands has.
const (
	// OwnRoles make the token "backup".
	OwnRoles = "role add PlanwardenBackup"
	// RestoreRoles add to them.
	RestoreRoles = "role add PlanwardenRestore"
	// EngineRoles make the tokens "plan" and "apply". The others add to them.
	EngineRoles  = "role add TerraformWrite"
	BPGRoles     = "role add TerraformDisks"
	TelmateRoles = "role add TerraformHA"
	SnippetRoles = "role add TerraformSnippets"
)

// DocumentedTokens runs those blocks of docs/proxmox.md, and returns each token by its name.
func (s *Server) DocumentedTokens(t testing.TB, blocks ...string) map[string]string {
	t.Helper()
	script := ""
	for _, block := range blocks {
		script += testbed.Documented(t, "docs/proxmox.md", block)
	}
	return s.pveum(t, script)
}
