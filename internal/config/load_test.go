package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
)

// Four lines, to which a test adds its own.
const (
	someForges = "forges:\n  gitlab: {token: hunter2}\n"
	someRepos  = "repos:\n  - match: infra/**\n"
	minimal    = someForges + someRepos
)

// load reads text as p.yaml, in a new working directory that also holds files.
func load(t *testing.T, text string, files ...string) (*Server, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	write := func(name, content string) {
		if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range files {
		write(name, "in "+name+"\r\n")
	}
	write("p.yaml", text)
	return Load("p.yaml")
}

func mustLoad(t *testing.T, text string, files ...string) *Server {
	t.Helper()
	server, err := load(t, text, files...)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return server
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(Repo{}, Server{})); diff != "" {
		t.Error(diff)
	}
}

func abs(t *testing.T, path string) string {
	t.Helper()
	path, err := filepath.Abs(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestDefaultsHoweverTheFileIsSaved(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(minimal)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{
		minimal, utf16, "\ufeff" + minimal, strings.ReplaceAll(minimal, "\n", "\r\n"), strings.TrimSpace(minimal),
		"# note\n---\n" + minimal + "...\n", "%YAML 1.2\n---\n" + minimal + "---\n",
		minimal + "itop:\nlease: # later\n",
		"---\n# note\n---\n" + minimal, someForges + "\t\n" + someRepos,
		strings.ReplaceAll(minimal, "\n", "\t# note\n"),
		strings.ReplaceAll(minimal, ": ", ":\t"),
		`{"forges": {"gitlab": {"token": "hunter2"}}, "repos": [{"match": "infra/**"}]}`,
	} {
		got := mustLoad(t, text)
		same(t, &Server{
			File: abs(t, "p.yaml"), Limits: DefaultLimits, Log: Log{Format: "text"}, Sandbox: Sandbox{Mode: "required"},
			Listen: "127.0.0.1:4141", DataDir: abs(t, "planwarden-data"), ParallelPlans: 8, WarmCheckouts: 64,
			Poll: 5 * time.Minute, Lease: 30 * time.Second, MaxPlanAge: 24 * time.Hour,
			Forges: map[string]Forge{"gitlab": {Kind: GitLab, URL: "https://gitlab.com", Token: "hunter2"}},
			Repos:  []Repo{{Match: "infra/**", Approvals: 1, PlanDrafts: true}},
		}, got)
	}
}

func TestValues(t *testing.T) {
	t.Setenv("ODD", "a: \"b\n# ${c}")
	t.Setenv("EMPTY", "")
	for written, want := range map[string]string{
		"${ODD}": "a: \"b\n# ${c}", "${EMPTY}": "", "${EMPTY:-x}-${UNSET:-}": "x-", "${UNSET:-${EMPTY:-{}}}": "{}",
		"$${ODD} $ODD $$": "${ODD} $ODD $$", "${file:key}": "in key", "${file:-x}": "x",
		"0123": "0123", "1.10": "1.10", "0x1F": "0x1F", "off": "off", "True": "True", "!!str 007": "007",
		"'it''s'": "it's",
		`"a\tb"`:  "a\tb", "|\n        a\n        b": "a\nb\n", ">-\n        a\n        b": "a b", "a # b": "a",
	} {
		same(t, want, mustLoad(t, minimal+"    env:\n      V: "+written+"\n", "key").Repos[0].Env["V"])
	}
	s := mustLoad(t, minimal+"    approvals: ${UNSET:-0}\n    require_mergeable: yes\n"+
		"    files: {./a/b: key, ~/.x: key}\nlease: ${UNSET:-2}s\n", "key")
	same(t, 2*time.Second, s.Lease)
	same(t, Repo{
		Match: "infra/**", RequireMergeable: true, PlanDrafts: true,
		Files: map[string]string{"a/b": abs(t, "key"), "~/.x": abs(t, "key")},
	}, s.Repos[0])
}

// YAML 1.1 reads 030 as the octal 24, and the library's own decoding follows it.
func TestNumbersAreDecimal(t *testing.T) {
	same(t, 30, mustLoad(t, minimal+"limits: {keep_days: 030}").Limits.KeepDays)
}

func TestATokenFileThatPowerShellWrote(t *testing.T) {
	file := filepath.Join(t.TempDir(), "token")
	if err := os.WriteFile(file, []byte("\xff\xfea\x00b\x00\r\x00\n\x00"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TOKEN_FILE", file)
	s := mustLoad(t, someRepos+`forges: {gitlab: {token: "${file:${TOKEN_FILE}}"}}`)
	same(t, "ab", s.Forges["gitlab"].Token)
}

func TestAnchors(t *testing.T) {
	s := mustLoad(t, someForges+"repos:\n  - &base\n    match: a\n    approvals: 2\n    env: &env {A: b}\n"+
		"  - match: b\n    <<: *base\n    apply_env: *env\n")
	env := map[string]string{"A": "b"}
	same(t, Repo{Match: "b", Approvals: 2, PlanDrafts: true, Env: env, ApplyEnv: env}, s.Repos[1])
}

func TestEachMistakeGetsOneErrorWithoutTheSecret(t *testing.T) {
	gitlab := func(body string) string { return someRepos + "forges:\n  gitlab:\n    " + body + "\n" }
	for text, want := range map[string]string{
		someForges:                     "1: repos: is missing",
		"- hunter2":                    "1: expected keys with values, found a list",
		minimal + "lisen: x":           `5: lisen: unknown key; did you mean "listen"?`,
		minimal + "colour: hunter2":    "5: colour: unknown key; the nearest is",
		minimal + "listen: 4141":       "5: listen: expected HOST:PORT",
		minimal + "lease: 1s":          "5: lease: must be 2s or longer",
		minimal + "poll: 5":            "5: poll: expected a duration",
		minimal + "warm_checkouts: -1": "5: warm_checkouts: must be 0 or more",
		minimal + "engine_downloads: {tofu: {mirror: https://example.com}}": "" +
			"5: engine_downloads.tofu.versions: expected the range",
		minimal + "engine_downloads: {tofu: {versions: 1.9.1, public_key: a.asc}}": "" +
			"5: engine_downloads.tofu.public_key: expected the key itself",
		minimal + "engine_downloads: {terraform: {versions: 1.5.7, mirror: x}}": "" +
			"5: engine_downloads.terraform.mirror: expected an address",
		minimal + "engines: [{path: tofu-1}]": "" +
			"5: engines[0].path: is not an executable file",
		minimal + "engines: [{path: /bin/sh}]": "" +
			"5: engines[0].name: must be one of tofu",
		minimal + "    state_read_token: hunter2": "" +
			"5: repos[0].state_read_token: needs state_token",
		minimal + "    submodule_hosts: [github.com/infra]": "" +
			"5: repos[0].submodule_hosts[0]: expected one host",
		minimal + "    module_tokens: [{token: hunter2}]": "" +
			"5: repos[0].module_tokens[0].url: is missing",
		minimal + "    hooks: [{name: a, when: later, command: x}]": "" +
			"5: repos[0].hooks[0].when: must be one of before_plan",
		minimal + "    hooks: [{name: a/b, when: after_apply, command: x}]": "" +
			"5: repos[0].hooks[0].name: expected a hook's name",
		minimal + "    hooks: [&h {name: a, when: after_apply, command: x}, *h]": "" +
			"5: repos[0].hooks[1].name: an earlier hook",
		minimal + "    hooks: [{name: a, when: after_apply, command: x, files: {k: p.yaml}}]": "" +
			`5: repos[0].hooks[0].files.k: must be "~/PATH"`,
		minimal + "parallel_plans: 0": "" +
			"5: parallel_plans: must be 1 or more",
		minimal + "poll: 1m\npoll: 2m": "" +
			"6: poll: is given twice, first on line 5",
		minimal + "---\npoll: 1m": "" +
			"6: a second YAML document",
		minimal + "# caf\xe9": "" +
			"5: the text is not UTF-8",
		minimal + "\tapprovals: 1": "5: not valid YAML " +
			"(found a tab character that violates indentation): indent with spaces",
		minimal + "secret_key: hunter2": "" +
			"5: secret_key: needs 32 characters",
		minimal + "ca_file: hunter2": "" +
			"5: ca_file: is not a file",

		minimal + "limits: {roots: 0}":                   "5: limits.roots: must be more than 0",
		minimal + "limits: {log_size: 64}":               "5: limits.log_size: expected a whole number with a unit",
		minimal + "limits: {keep_days: -1}":              "5: limits.keep_days: must be more than 0",
		minimal + "    emergency: {users: []}":           "5: repos[0].emergency: names nobody",
		minimal + "    approvals: hunter2":               "5: repos[0].approvals: expected a whole number",
		minimal + "    approvals: -1":                    "5: repos[0].approvals: must be 0 or more",
		minimal + "    forge: gitlib":                    `5: repos[0].forge: must be one of gitlab`,
		minimal + "    branches: main":                   "5: repos[0].branches: expected a list",
		minimal + "    branches: ['[']":                  "5: repos[0].branches[0]: is not a valid glob",
		minimal + "    env: [A=hunter2]":                 "5: repos[0].env: expected keys with values",
		minimal + "    env: {A: x,hunter2}":              "5: repos[0].env: a key has no value",
		minimal + "    env: {A: ${B}}":                   `quote a variable: "${NAME}"`,
		minimal + "    files: {../x: p.yaml}":            "5: repos[0].files.../x: must be",
		minimal + "  - approvals: 1":                     "5: repos[1].match: is missing",
		minimal + "redis_url: redis://:password@[::1]/0": "secret_key: is required with redis_url",
		gitlab("tokn: hunter2"):                          `5: forges.gitlab.tokn: unknown key; did you mean "token"?`,
		gitlab("token:hunter2"):                          "5: forges.gitlab: expected keys with values",
		gitlab("{token: x,hunter2}"):                     "5: forges.gitlab: unknown key without a value",
		gitlab("token: ${UNSET}"): "" +
			"5: forges.gitlab.token: the environment variable UNSET is not set",
		gitlab("token: ${hunter2!}"):    "5: forges.gitlab.token: ${ must start",
		gitlab("token: ${file:absent}"): "5: forges.gitlab.token: ${file:…} cannot be read",
		gitlab("token: *hunter2"): "5: not valid YAML (no anchor above has the name of this " +
			"alias): quote a value",
		gitlab("token: !hunter2 x"):       "5: forges.gitlab.token: ! starts a YAML tag",
		gitlab("token: &hunter2"):         "5: ",
		gitlab("token: |hunter2"):         "5: not valid YAML",
		gitlab("token: @hunter2"):         "5: not valid YAML",
		gitlab(`token: "hunter2`):         "5: not valid YAML",
		gitlab("token: hunter2: x"):       "5: not valid YAML",
		gitlab("{token: x, kind: gitea}"): "4: forges.gitlab.url: is missing",

		gitlab("{token: x, url: 'https://u:hunter2@example.com'}"): "" +
			"5: forges.gitlab.url: expected the site's plain address",
		someRepos + "forges: {corp: {token: x}}": "" +
			"3: forges.corp.kind: is required",
		minimal + "redis_url: redis://redis\nsecret_key: " + strings.Repeat("k", 32): "5: redis_url: needs a password",
		minimal + "itop: {url: 'https://example.com', user: u, org: o}":              "5: itop.password: is missing",
		minimal + "chat: [{kind: slack, url: example.com/hunter2}]": "" +
			"5: chat[0].url: expected an address",
		//nolint:misspell // The slip is the test.
		minimal + "chat: [{kind: slack, url: 'https://example.com', on: [aplied]}]": "" +
			`5: chat[0].on[0]: must be one of`,
	} {
		_, err := load(t, text)
		if err == nil {
			t.Errorf("no error for:\n%s", text)
		} else if got := err.Error(); !strings.HasPrefix(got, "p.yaml:") || !strings.Contains(got, want) ||
			strings.Contains(got, "\n") || strings.Contains(got, "hunter2") {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestReportsAllMistakesInOrder(t *testing.T) {
	_, err := load(t, "lease: 1s\npol: 1m\n")
	var got []string
	for line := range strings.Lines(err.Error()) {
		got = append(got, strings.Join(strings.Fields(line)[:2], " "))
	}
	same(t, []string{"p.yaml:1: forges:", "p.yaml:1: lease:", "p.yaml:1: repos:", "p.yaml:2: pol:"}, got)
}

func TestRepo(t *testing.T) {
	s := mustLoad(t, `
forges: {gitlab: {token: x}, github: {token: x}}
itop: {url: "https://itop.example.com/webservices/rest.php", token: x, org: Acme}
chat: [{kind: slack, url: "https://chat.example.com/x", on: [failed]}]
repos:
  - {match: Infra/Prod, forge: github, chat: [], branches: [release/*]}
  - {match: infra/**}
`)
	own, _ := s.Repo("github", "infra/PROD")
	other, _ := s.Repo("gitlab", "infra/prod")
	_, served := s.Repo("gitlab", "infrastructure/prod")
	same(t, []Chat{}, own.Chat)
	same(t, &ITop{URL: "https://itop.example.com", Token: "x", Org: "Acme"}, other.ITop)
	same(t, false, served)
	same(t, []bool{true, false, true},
		[]bool{other.Chat[0].Wants("failed"), other.Chat[0].Wants("applied"), Chat{}.Wants("applied")})
	same(t, []bool{true, true, false},
		[]bool{own.Targets("main", "main"), own.Targets("release/1", "main"), other.Targets("release/1", "main")})
}

func TestSecrets(t *testing.T) {
	s := Server{
		RedisURL: "redis://:p%40ss@redis", SecretKey: "key",
		Forges: map[string]Forge{"a": {Token: "token", WebhookSecret: "hook"}, "b": {Token: "token"}},
		ITop:   &ITop{User: "planwarden", Password: "itop"},
		Chat:   []Chat{{URL: "https://chat.example.com/x", Secret: "signing"}},
		Repos: []Repo{{ITop: &ITop{Token: "own"}, ApplyEnv: map[string]string{"PM_PASS": "short", "PASSWORD": "/slash"},
			Env: map[string]string{
				"TF_LOG": "info", "KEYMAP": "fr", "TOKEN_FILE": "/run/token", "CONFIG": "/etc/terraformrc",
				"OS_AUTH_URL":     "https://pve.example.com:8006/",
				"PM_API_TOKEN_ID": "svc@pve!ci", "LONG": "12345678", "BLOB": "/Xk3/9aZq1",
				"CONN": "postgres://u:pw@db/x",
			}}},
	}
	want := strings.Fields("p%40ss p@ss key token hook itop https://chat.example.com/x signing own short /slash " +
		"12345678 /Xk3/9aZq1 postgres://u:pw@db/x pw")
	slices.Sort(want)
	same(t, want, s.Secrets())
}

func TestAValueThatIsOnlyLongIsHiddenInItsOwnRepository(t *testing.T) {
	own := Repo{
		Env: map[string]string{
			"TF_VAR_datastore": "local-lvm", "PM_PASS": "short", "TF_VAR_pve_token_id": "svc@pve!ci",
		},
		Roots: []RootSettings{{
			ApplyEnv: map[string]string{"PM_API_TOKEN_ID": "svc@pve!ci=pasted", "ZONE": "recovery"},
		}},
	}
	s := Server{Repos: []Repo{own, {Env: map[string]string{"PASSWORD": "we@home!1"}}}}
	same(t, []string{"short", "svc@pve!ci=pasted", "we@home!1"}, s.SharedSecrets())
	got := slices.Compact(slices.Sorted(slices.Values(own.VariableSecrets())))
	same(t, []string{"local-lvm", "recovery", "short", "svc@pve!ci=pasted"}, got)
}
