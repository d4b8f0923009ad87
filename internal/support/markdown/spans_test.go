package markdown

import "testing"

func TestTextWithCode(t *testing.T) {
	for text, want := range map[string]string{
		"Run `log 'a@pve!b'`, @all.": "Run `log 'a@pve!b'`, @\u200ball.",
		"`a` `b`":                    "`a` `b`",
		"``a`@all`` `` `b ``":        "``a`@all`` `` `b ``",
		"` @all <b>":                 "\\` @\u200ball &lt;b&gt;",
		"`` `@all` ```":              "\\`\\` `@all` \\`\\`\\`",
		"\\`@all`":                   "\\\\`@all`",
		"`a`\x00`@all`":              "```a``@all```",
		"    /close `a`":             "\u200b/close `a`",
		"[`a`](b)":                   "\\[`a`\\](b)",
	} {
		if got := TextWithCode(text); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestALinkShowsItsOwnAddressExactly(t *testing.T) {
	const url = "https://www.example.com/1"
	if got := Link(url, url); got != "["+url+"]("+url+")" {
		t.Errorf("got %q", got)
	}
}
