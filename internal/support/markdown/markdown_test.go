package markdown_test

import (
	"bytes"
	"html"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

func TestExamples(t *testing.T) {
	for _, tc := range [][2]string{
		{markdown.Clean("\x1b[31mred\x1b[0m\r\n\tx\x00\u202e\xff"), "red\n\tx\uFFFD"},
		{markdown.Clean("\x1b]0;title\x07a\u2028b"), "a\nb"},
		{markdown.Line("a\n\tb"), "a  b"},
		{markdown.Cut("short", 5), "short"},
		{markdown.Cut("ééé", 5), "é…"},
		{markdown.Cut("long", 2), ""},
		{markdown.Code(`vm["a"]`), "`vm[\"a\"]`"},
		{markdown.Code("`a``"), "``` `a`` ```"},
		{markdown.Cell("a|b"), "`a\\|b`"},
		{markdown.Fence("diff", "```\n/close\n\n"), "````diff\n```\n /close\n````"},
		{markdown.Text("/approve"), "\u200b/approve"},
		{markdown.Text("@all !1"), "@\u200ball !\u200b1"},
		{markdown.Link("#1", "https://example.com/a (b)"), `[\#1](https://example.com/a%20%28b%29)`},
		{markdown.Link("run", "javascript:alert(1)"), "run"},
	} {
		if tc[0] != tc[1] {
			t.Errorf("got %q, want %q", tc[0], tc[1])
		}
	}
}

// awkward returns texts made of what means something to a forge.
func awkward() []string {
	pieces := []string{
		"`", "```", "~~~", "~", "\n", "\r", "\t", " ", "    ", "|", `\`, "*", "_", "[", "](x)", "![", "<b>",
		"</details>", "<!--", "&amp;",
		"#", "# ", "> ", "-", "- ", "---", "+", "=", "1. ", "1)", "/close", "@all", "#1", "!1", "$", "a", "é",
		"\x1b[1m", "\xff", "\u2028",
		"https://example.com", "www.example.com", "a@example.com",
	}
	random := rand.New(rand.NewPCG(1, 2))
	texts := make([]string, 2000)
	for i := range texts {
		for range 1 + random.IntN(6) {
			texts[i] += pieces[random.IntN(len(pieces))]
		}
	}
	return texts
}

var (
	gfm = goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(renderer.WithUnsafe()))
	tag = regexp.MustCompile(`<(/?)([^\s>]+)[^>]*>`)
)

// visible drops what a reader cannot see or count.
func visible(s string) string {
	return strings.Join(strings.Fields(strings.ReplaceAll(s, "\u200b", "")), "")
}

// render returns the elements that a document opens, and its text.
func render(t *testing.T, document string) (elements []string, text string) {
	t.Helper()
	var page bytes.Buffer
	if err := gfm.Convert([]byte(document), &page); err != nil {
		t.Fatal(err)
	}
	for _, match := range tag.FindAllStringSubmatch(page.String(), -1) {
		if match[1] == "" {
			elements = append(elements, match[2])
		}
	}
	return elements, visible(html.UnescapeString(tag.ReplaceAllString(page.String(), "")))
}

func TestTextStaysText(t *testing.T) {
	for name, tc := range map[string]struct {
		wrap     func(string) string
		elements string
	}{
		"Text":  {func(s string) string { return markdown.Text(s) + " end" }, "p"},
		"Code":  {func(s string) string { return markdown.Code(s) + " end" }, "p code"},
		"Fence": {func(s string) string { return markdown.Fence("diff", s) + "\nend" }, "pre code p"},
		"Cell": {func(s string) string { return "| " + markdown.Cell(s) + " | end |\n|-|-|" },
			"table thead tr th code th"},
		"Link": {func(s string) string { return markdown.Link(s, "https://example.com/"+s) + " end" }, "p a"},
	} {
		failures := 0
		for _, s := range awkward() {
			elements, text := render(t, tc.wrap(s))
			if !slices.Equal(elements, strings.Fields(tc.elements)) || text != visible(markdown.Clean(s))+"end" {
				t.Errorf("%s(%q): %q shows %q in %v", name, s, tc.wrap(s), text, elements)
				if failures++; failures == 5 {
					break
				}
			}
		}
	}
}

func TestTextMentionsNobodyAndRunsNothing(t *testing.T) {
	live := regexp.MustCompile(`^\s*/|[\r\n]|[@#!][\pL\pN]`)
	for _, s := range awkward() {
		if got := markdown.Text(s); live.MatchString(got) {
			t.Fatalf("Text(%q) = %q", s, got)
		}
	}
}

func TestCutKeepsItsLimit(t *testing.T) {
	const s = "aé€🛑z"
	for limit := -1; limit <= len(s); limit++ {
		got := markdown.Cut(s, limit)
		if len(got) > max(limit, 0) || !utf8.ValidString(got) || !strings.HasPrefix(s, strings.TrimSuffix(got, "…")) {
			t.Errorf("Cut(%q, %d) = %q", s, limit, got)
		}
	}
}
