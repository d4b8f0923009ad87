package setup

import (
	"strings"
	"testing"
)

func TestEditsKeepWhatWasWritten(t *testing.T) {
	entry := []field{{key: "match", value: "b/b"}, {key: "approvals", value: "0"}}
	addRepo := func(d *document) { d.add("repos", entry) }
	addSecret := func(d *document) { d.set(field{key: "secret", value: "s"}, key("forges"), key("gitea")) }
	alone := func(d *document) { d.set(field{key: "approvals", value: "0"}, key("repos"), index(0)) }
	poll := func(d *document) { d.setAbove("forges", field{key: "poll", value: "1s"}) }
	for name, c := range map[string]struct {
		edit       func(*document)
		text, want string
	}{
		"only comments": {addRepo, "# ours", "# ours\nrepos:\n  - match: b/b\n    approvals: 0\n"},
		"a list in between": {
			addRepo, "repos: # all\n  - match: a/a\n    env:\n      K: |\n        - x\n\n        # y\n# of a\n" +
				"    approvals: 2\n\n# chat\nchat: []\n",
			"repos: # all\n  - match: a/a\n    env:\n      K: |\n        - x\n\n        # y\n# of a\n" +
				"    approvals: 2\n  - match: b/b\n    approvals: 0\n\n# chat\nchat: []\n",
		},
		"a list at the margin": {addRepo, "---\nrepos:\n- match: a/a\n- {match: c/c}\npoll: 1m\n",
			"---\nrepos:\n- match: a/a\n- {match: c/c}\n- match: b/b\n  approvals: 0\npoll: 1m\n"},
		"CRLF": {addRepo, "repos:\r\n  - match: a/a\r\n",
			"repos:\r\n  - match: a/a\r\n  - match: b/b\r\n    approvals: 0\r\n"},
		"brackets": {addRepo, "repos: [{match: \"é/ü\"}] # one\n",
			"repos: [{match: \"é/ü\"}, {match: b/b, approvals: 0}] # one\n"},
		"a final comma": {addRepo, "repos: [\n  {match: a/a}, # one\n]\n",
			"repos: [\n  {match: a/a}, # one\n{match: b/b, approvals: 0}]\n"},
		"a key in a block": {addSecret, "forges:\n    gitea: &g\n        url: u # ours\n    other: {}\n",
			"forges:\n    gitea: &g\n        url: u # ours\n        secret: s\n    other: {}\n"},
		"a key in braces": {addSecret, "forges:\n  gitea: {url: u, token: \"${T}\"}\n",
			"forges:\n  gitea: {url: u, token: \"${T}\", secret: s}\n"},
		"a quoted value": {addSecret, "forges:\n  gitea: {secret: \"${file:a b}\", url: u}\n",
			"forges:\n  gitea: {secret: s, url: u}\n"},
		"a value": {alone, "repos:\n  - match: a/a\n    approvals: 12 # two\n",
			"repos:\n  - match: a/a\n    approvals: 0 # two\n"},
		"above a comment": {poll, "# Ours.\n\n# The forges.\nforges: {}\n",
			"# Ours.\n\npoll: 1s\n# The forges.\nforges: {}\n"},
		"a key in an item": {alone, "repos:\n  - match: a/a\n  - match: c/c\n",
			"repos:\n  - match: a/a\n    approvals: 0\n  - match: c/c\n"},
	} {
		d := document{text: c.text}
		if c.edit(&d); d.err != nil || d.text != c.want {
			t.Errorf("%s: got %q, %v\nwant %q", name, d.text, d.err, c.want)
		}
	}

	const aliased = "x: &g {url: u}\nforges:\n  gitea: *g\n"
	d := document{text: aliased}
	if addSecret(&d); d.text != aliased || d.err == nil || !strings.Contains(d.err.Error(), "`secret: s`") {
		t.Errorf("an alias: got %q, %v", d.text, d.err)
	}
}
