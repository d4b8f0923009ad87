package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/fakeforge"
	"github.com/planwarden/planwarden/internal/testbed/itop"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

func TestDoctorPassesAndSendsNothingUnlessAsked(t *testing.T) {
	t.Parallel()
	w, node := quietWorld(t, setup{}), proxmox.New(t, "9.0.3")
	tokens := node.DocumentedTokens(t, proxmox.EngineRoles, proxmox.BPGRoles)
	w.setup.top = "ca_file: " + node.CAFile()
	w.setup.repo = fmt.Sprintf("state_token: %s\nenv: {PROXMOX_VE_ENDPOINT: %q, PROXMOX_VE_API_TOKEN: %q}\n"+
		"apply_env: {PROXMOX_VE_API_TOKEN: %q}",
		w.forge.Token(fakeforge.Admin), node.URL(),
		tokens["plan"], tokens["apply"])
	w.service.configure(w.config())

	exits(t, w.inFolder("", "", "doctor"), 0, "0 failed", "ok    git", "OpenTofu v", "runs scripts", "as planwarden",
		"may not see webhooks", "state_token may lock",
		`organization "Demo"`, "filed as Incident", "chat mattermost", "!plan has the privileges",
		"!apply has the privileges")
	if n := w.forgeWrites() + len(w.itop.Tickets()) + len(w.chat.Messages()); n > 0 {
		t.Fatalf("doctor wrote %d times", n)
	}
	exits(t, w.inFolder("", "", "doctor", "--open-ticket", "--send-message"), 0, "opened I-000001",
		"accepted a test message")
	if tickets, messages := len(w.itop.Tickets()), len(w.chat.Messages()); tickets != 1 || messages != 3 {
		t.Fatalf("got %d tickets and %d messages", tickets, messages)
	}
}

func TestDoctorGivesEachFailureItsRemedy(t *testing.T) {
	t.Parallel()
	w, node := quietWorld(t, setup{}), proxmox.New(t, "9.0.3")
	w.deafen()
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = silent.Close() }()
	id, secret, _ := strings.Cut(node.AddToken("root@pam!ci", proxmox.Grants{"/": "VM.Audit Sys.Modify"}), "=")
	w.service.configure(fmt.Sprintf(`redis_url: redis://:CANARY-wrong@%s
secret_key: %s
forges:
  gitlab: {url: %[3]q, token: %q, webhook_secret: CANARY-hook}
  old: {kind: gitlab, url: %[3]q, token: CANARY-expired}
repos:
  - match: %[5]s
    state_token: %s
    env: {PM_API_URL: %q, PM_API_TOKEN_ID: %q, PM_API_TOKEN_SECRET: %q, PM_TLS_INSECURE: "true"}
    apply_env: {PROXMOX_VE_ENDPOINT: %[7]q, PROXMOX_VE_API_TOKEN: "a@pve!b=CANARY-pve"}
    itop: {url: %[10]q, user: planwarden, password: CANARY-itop, org: Demo}
  - {match: typo/**, forge: gitlab}
itop: {url: %[10]q, token: %q, org: Nobody, incident: {fields: {colour: red}}}
chat: [{kind: slack, url: "http://%s/CANARY-slack"}]
`, w.redis.Addr(), secretKey, w.forge.URL(), w.forge.Token(testbed.Bot), w.repo.Path(), w.forge.Token(testbed.Operator),
		node.URL()+"/api2/json", id, secret, w.itop.URL(), itop.Token, silent.Addr()))

	out := exits(t, w.inFolder("", fakeforge.Admin, "doctor", "--timeout", "4s", "--admin-forge", "gitlab"), 1)
	wantNone(t, out, w.forge.Token(testbed.Bot), w.forge.Token(testbed.Operator),
		w.forge.Token(fakeforge.Admin), itop.Token)
	for failure, remedy := range map[string]string{
		"FAIL  Redis":                           "password and database",
		"FAIL  forge old: cannot log in":        "scope api",
		"no webhook that points at":             "planwarden setup --repo",
		"state_token may not lock":              "Maintainer",
		"FAIL  typo/**":                         "correct `match`",
		`0 organizations are named "Nobody"`:    "itop.org",
		"'colour'":                              "itop.incident",
		"Invalid login":                         "REST Services User",
		"FAIL  chat slack":                      "did not answer in time",
		"root@pam!ci lacks VM.GuestAgent.Audit": "pveum role modify",
		"root@pam!ci has Sys.Modify":            "pm_minimum_permission_check",
		"a@pve!b cannot be checked":             "ca_file",
	} {
		wantAll(t, out, failure)
		_, after, _ := strings.Cut(out, failure)
		wantAll(t, strings.Join(strings.SplitN(after, "\n", 3)[:2], "\n"), remedy)
	}
	exits(t, w.inFolder("", fakeforge.Admin, "doctor"), 1, "--admin-forge")
	exits(t, w.inFolder("", "", "doctor", "--config", "missing.yaml"), 1, "planwarden setup")
}
