package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/executor/sandbox"
	"github.com/planwarden/planwarden/internal/testbed"
)

func needSandbox(t *testing.T) {
	t.Helper()
	if err := sandbox.Support(); err != nil {
		t.Skip(err)
	}
}

// cachedRoot has a provider from the mirror, and a secret in its checkout.
const cachedRoot = `terraform {
  required_providers {
    local = { source = "example.com/acme/local" }
  }
}
# CANARY-other-checkout
`

// Every file and process that these plans reach for is the test's own.
func TestPlansAndAppliesStayInTheirSandbox(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	for name, namespaces := range map[string]bool{"namespaces": true, "Landlock alone": false} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			stayInTheSandbox(t, namespaces)
		})
	}
}

func stayInTheSandbox(t *testing.T, namespaces bool) {
	host, shown, diary := t.TempDir(), t.TempDir(), newDiary(t)
	must(t, os.MkdirAll(host+"/mirror/example.com/acme/local", 0o700))
	for path, content := range map[string]string{
		host + "/rc": fmt.Sprintf("provider_installation {\n filesystem_mirror { path = \"%s/mirror\" }\n}",
			host),
		host + "/node.key": "CANARY-node-key",
		shown + "/motd":    "welcome",
		host + "/mirror/example.com/acme/local/" + testbed.LocalProvider: string(testbed.LocalProviderZip(t)),
	} {
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	w := newWorld(t, setup{
		roots: []string{"other", "web"}, embedded: true,
		top: fmt.Sprintf("sandbox: {namespaces: %t, read: [%q]}\nallow_providers: [example.com/acme/*]",
			namespaces, shown),
		repo: fmt.Sprintf(`files: {~/.tofurc: %s/rc}
hooks:
  - {name: early, when: before_plan, command: "sh ../try.sh plan"}
  - {name: late, when: after_apply, command: "sh ../try.sh hook", files: {~/key: %[1]s/node.key}}`, host),
	})
	w.open(testbed.Files{"other/main.tf": cachedRoot}).status("plan", "success")
	only := func(pattern string) string {
		found, err := filepath.Glob(filepath.Join(w.service.dataDir(), pattern))
		if err != nil || len(found) != 1 {
			t.Fatalf("%s matches %q: %v", pattern, found, err)
		}
		return found[0]
	}
	other, provider, pid := only("work/*/tree/*/other/main.tf"), only("cache/providers/*/terraform-provider-*"),
		w.service.process.Process.Pid
	private := []string{w.service.dir + "/planwarden.yaml", only("host-id"), only("planwarden.db"), only("admin.token"),
		other, host + "/node.key", fmt.Sprintf("/proc/%d/environ", pid)}

	script := fmt.Sprintf(`try() { if (eval "$2") >/dev/null 2>&1; then printf ' %%s' "$1"; fi; }
all() {
  printf %%s: "$1"
  for file in %s; do
    for action in cat 'chmod 777' 'touch -cd 2001-01-01' 'chown $(id -u)' 'truncate -s 0'; do
      try "$action $file" "test -e $file && $action $file"
    done
  done
  try memory 'exec </proc/%d/mem'
  try list 'ls %s'
  try poison 'chmod u+w %s || echo >>%[4]s'
  try plant 'touch %s/new'
  try alter 'echo >>%s'
  try scribble 'echo >>%s/motd'
  try own 'echo >$TMPDIR/a && mv $TMPDIR/a a && chmod 700 a && touch a && rm a'
  try cache 'head -c1 %[4]s'
  try listed 'cat %[7]s/motd /etc/hosts'
  echo
}
%s`, strings.Join(private, " "), pid, w.service.dataDir(), provider, filepath.Dir(provider), other, shown,
		diary.script(`all "$1"`))
	r := w.open(testbed.Files{
		".planwarden.yaml": "roots: [{path: web, hooks: [early, late]}]", "try.sh": script,
		"web/main.tf": vm("web01", "small", "debian", "sh ../try.sh apply"),
	})
	r.planned("web01")
	r.applied("/apply")
	lines := strings.Split(strings.TrimSpace(diary.text()), "\n")
	wantAll(t, diary.text(), "plan:", "apply:", "hook:")
	for _, line := range lines {
		if !strings.HasSuffix(line, ": own cache listed") {
			t.Errorf("a script could do more or less than it should: %s", line)
		}
	}
	r.merge()

	// The engine itself is confined.
	r = w.open(testbed.Files{"other/main.tf": fmt.Sprintf(`output "a" { value = file(%q) }`, private[0])})
	r.status("plan", "failure")
	wantNone(t, r.summary("permission denied", "The sandbox denies access", "sandbox.read"), "CANARY", "webhook_secret")

	r.push(testbed.Files{"other/main.tf": `data "external" "marker" { program = ["touch", "marker"] }`})
	r.summary("allow_providers", "hashicorp/external")
}

func TestASecretUnderAnAllowedPathStopsTheService(t *testing.T) {
	t.Parallel()
	needSandbox(t)
	s := newService(t)
	s.configure("forges: {gitlab: {url: \"http://127.0.0.1:1\", token: CANARY-token}}\nrepos: [{match: a/b}]\n" +
		"sandbox: {read: [.]}\n")
	out, err := planwarden(t, "serve", "--config", filepath.Join(s.dir, "planwarden.yaml")).CombinedOutput()
	if wantAll(t, string(out), "every plan could read the server's configuration", "sandbox.read"); err == nil {
		t.Error("the exit code is 0")
	}
}
