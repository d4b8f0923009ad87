package redact

import (
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/url"
	"strings"
	"testing"
)

func TestKnownSecrets(t *testing.T) {
	const odd = `p@ss "wörd"/<&>+1`
	asJSON, _ := json.Marshal(odd)
	for name, c := range map[string]struct{ secret, text, want string }{
		"inside a word":         {"hunter22", "xhunter22x", "x(sensitive)x"},
		"short password":        {"root", "login root, chroot", "login (sensitive), chroot"},
		"short after an escape": {"abcd", `one\nabcd`, `one\n(sensitive)`},
		"PIN":                   {"4711", "pin 4711, VM 147112", "pin (sensitive), VM 147112"},
		"one digit":             {"1", "VM 1 of 1", "VM 1 of 1"},
		"boolean":               {"true", "on_boot is true", "on_boot is true"},
		"empty":                 {"", "text", "text"},
		"JSON":                  {odd, string(asJSON), `"(sensitive)"`},
		"JSON in JSON":          {`pa"ss<1`, `"{\"a\":\"pa\\\"ss\\u003c1\"}"`, `"{\"a\":\"(sensitive)\"}"`},
		"YAML's single quotes":  {"it's-mine", "a: 'it''s-mine'", "a: '(sensitive)'"},
		"folded by YAML": {"correct horse battery", "a: \"x correct\n    horse battery y\"\n",
			"a: \"x (sensitive) y\"\n"},
		"query":                         {odd, "?q=" + url.QueryEscape(odd), "?q=(sensitive)"},
		"path":                          {odd, "/" + url.PathEscape(odd), "/(sensitive)"},
		"base64":                        {odd, base64.StdEncoding.EncodeToString([]byte(odd)), "(sensitive)"},
		"a file's final newline":        {"hunter22\n", "got hunter22.", "got (sensitive)."},
		"one line of several":           {"first-line\n  second-line\n}", "bad second-line }", "bad (sensitive) }"},
		"a token's secret half":         {"ci@pve!bot=0a1b-2c3d", "bad 0a1b-2c3d", "bad (sensitive)"},
		"the password of a secret URL":  {"redis://:hunter22@db", "AUTH hunter22", "AUTH (sensitive)"},
		"a secret that is in our mask":  {"sensitive", "a sensitive b", "a (sensitive) b"},
		"a secret that overlaps itself": {"abababab", "ababababab", "(sensitive)"},
	} {
		t.Run(name, func(t *testing.T) {
			r := New(c.secret)
			if got := r.String(c.text); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
			if again := r.String(c.want); again != c.want {
				t.Errorf("a second pass gives %q", again)
			}
		})
	}
}

func TestBase64AtEveryOffset(t *testing.T) {
	const secret = "correct-horse-battery"
	for _, user := range []string{"a:", "ab:", "abc:"} {
		got := New(secret).String(base64.StdEncoding.EncodeToString([]byte(user + secret + "!")))
		if rest := strings.Replace(got, Mask, "", 1); len(rest) > 10 {
			t.Errorf("after %q: %q", user, got)
		}
	}
}

func TestWithLeavesItsReceiverAlone(t *testing.T) {
	first := New("first-one")
	if got := first.With("one-second").String("first-one-second"); got != Mask {
		t.Errorf("overlapping secrets give %q", got)
	}
	if got := first.String("one-second"); got != "one-second" {
		t.Errorf("the receiver learned a secret: %q", got)
	}
}

func TestPlainSecrets(t *testing.T) {
	var none *Redactor
	for _, text := range []string{
		"#cloud-config\npassword: LEAK\nKEEP: 1",
		"users:\n  - name: KEEP\n    plain_text_passwd: 'a LEAK'\n",
		"  - token: LEAK LEAK\r\nKEEP",
		"chpasswd:\n  list: |\n    root:LEAK\n    ops:LEAK\n  expire: KEEP\n",
		"chpasswd:\n  users:\n    - {name: KEEP, password: LEAK, type: text}\n",
		"chpasswd:\n  users:\n    - name: KEEP\n      password: LEAK\n",
		"api_token: |\n  LEAK\n  LEAK\nnext: KEEP",
		"- password: >-\n    LEAK\n  name: KEEP",
		`{"user":"KEEP","password":"a\"LEAK"}`,
		`got "{\"password\":\"LEAK\"}" KEEP`,
		`got "#cloud-config\npassword: LEAK\nKEEP"`,
		`pm_password = "LEAK" # KEEP`,
		"curl KEEP | K3S_TOKEN=LEAK sh -",
		"echo 'root:LEAK' | chpasswd # KEEP",
		"KEEP $6$rounds=4096$LEAKsalt$LEAKabcdefgh./",
		"KEEP $y$j9T$LEAKsalt$LEAKabcdefgh",
		"-----BEGIN OPENSSH PRIVATE KEY-----\nLEAK\n-----END OPENSSH PRIVATE KEY-----\nKEEP",
		"KEEP -----BEGIN RSA PRIVATE KEY-----\nLEAK",
		"https://ci:LEAK@KEEP/state",
		"KEEP PVEAPIToken=ci@pve!bot=LEAK-0000-1111",
		"KEEP Authorization: Bearer LEAK",
		"mysql --password LEAK KEEP",
		"k3s agent --token 'a LEAK' KEEP",
		"sshpass -p LEAK ssh KEEP",
		"export DB_PASS=LEAK KEEP",
	} {
		if got := none.String(text); strings.Contains(got, "LEAK") || !strings.Contains(got, "KEEP") {
			t.Errorf("%q gives %q", text, got)
		}
	}
	for _, text := range []string{
		"lock_passwd: false\nssh_pwauth: true\n", "invalid token: expired", "pm_api_token_id = \"ci@pve!bot\"",
		"login --password-stdin x --token $TOKEN", "proxy_pass http://app;",
		"I2Nsb3VkLWNvbmZpZwpwYWNrYWdlczogW2h0b3BdCg==",
		"chpasswd:\n  expire: false\n", "https://pve01:8006/api2", "costs $5 or $6",
		"ssh-ed25519 AAAAC3Nza ops@example.test",
	} {
		if got := none.String(text); got != text {
			t.Errorf("%q is no secret, but gives %q", text, got)
		}
	}
}

func TestSecretsInsideBase64(t *testing.T) {
	encode := func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) }
	var zipped strings.Builder
	w := gzip.NewWriter(&zipped)
	if _, err := io.WriteString(w, "motd: hunter22\n"); err != nil || w.Close() != nil {
		t.Fatal("cannot zip")
	}
	for name, encoded := range map[string]string{
		"unmarked": encode("#cloud-config\npassword: unmarked\n"),
		"gzipped":  encode(zipped.String()),
		"twice":    encode("content: " + encode("db_password=unmarked")),
	} {
		if got := New("hunter22").String("data: " + encoded + "\nnext"); got != "data: "+Mask+"\nnext" {
			t.Errorf("%s: %q", name, got)
		}
	}
}
