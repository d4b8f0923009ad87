package notify

import (
	"cmp"
	"fmt"
	"html"
	"regexp"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

// Limits in bytes, under which a message fits every service.
const (
	titleLimit = 200
	labelLimit = 100
	lineLimit  = 400
	linesLimit = 1800
	linkLimit  = 400
)

// gap is a zero-width space, which breaks what no escape does.
const gap = "\u200b"

var (
	webAddress = regexp.MustCompile(`(?i)://|www\.`)
	// autolink finds what some client turns into a link: a domain, a /command or a #tag.
	autolink   = regexp.MustCompile(`(\S\.|(?:^|[^\pL\pN])/|#)(\pL)`)
	urlEscaper = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "|", "%7C", `"`, "%22", "`", "%60", `\`, "%5C")
)

// unlinked breaks web addresses, and leaves resource addresses fit for copying.
func unlinked(s string) string {
	return webAddress.ReplaceAllStringFunc(s, func(start string) string { return start[:1] + gap + start[1:] })
}

// unmentioned breaks every @name.
func unmentioned(s string) string { return strings.ReplaceAll(s, "@", "@"+gap) }

// inert is for text outside a code block, where clients find the most.
func inert(s string) string {
	s = unmentioned(unlinked(s))
	for range 2 { // Matches can overlap, as in a.b.com.
		s = autolink.ReplaceAllString(s, "$1"+gap+"$2")
	}
	return s
}

func (m Message) title() string {
	return markdown.Cut(cmp.Or(strings.TrimSpace(markdown.Line(m.Title)), "planwarden: "+string(m.Event)), titleLimit)
}

// text returns as many lines as fit in room bytes once escaped, and then the number of the rest.
func (m Message) text(room int, escape func(string) string) string {
	var lines []string
	for i, line := range m.Lines {
		line = escape(markdown.Cut(markdown.Line(line), lineLimit))
		if room -= len(line) + 1; room < 0 {
			lines = append(lines, fmt.Sprintf("… and %d more", len(m.Lines)-i))
			break
		}
		lines = append(lines, line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// link has a plain label, and a web address that ends no markup.
type link struct{ label, url string }

func (m Message) links() (links []link) {
	subject := markdown.Cut(markdown.Line(cmp.Or(m.Repo, "Details")), labelLimit)
	if m.Number != 0 {
		subject += fmt.Sprintf(" #%d", m.Number)
	}
	for _, l := range []link{{subject, m.URL}, {"Ticket", m.TicketURL}} {
		l.url = urlEscaper.Replace(markdown.Line(l.url))
		if len(l.url) <= linkLimit && (strings.HasPrefix(l.url, "https://") || strings.HasPrefix(l.url, "http://")) {
			links = append(links, l)
		}
	}
	return links
}

// linkLine returns the links on one line, each as write gives it.
func (m Message) linkLine(write func(link) string) string {
	var links []string
	for _, l := range m.links() {
		links = append(links, write(l))
	}
	return strings.Join(links, " · ")
}

// html returns the title, lines and links in the tags that Telegram and Matrix
// both know. Their clients find no link in code.
func (m Message) html() (title, lines, links string) {
	title = "<b>" + htmlEscaper.Replace(inert(m.title())) + "</b>"
	lines = around("<pre><code>", m.text(linesLimit, func(s string) string { return htmlEscaper.Replace(unmentioned(s)) }), "</code></pre>")
	links = m.linkLine(func(l link) string {
		return `<a href="` + html.EscapeString(l.url) + `">` + htmlEscaper.Replace(unmentioned(l.label)) + "</a>"
	})
	return title, lines, links
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// around wraps text, unless it is empty.
func around(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

// stacked puts each part that is not empty on a line of its own.
func stacked(parts ...string) (text string) {
	for _, part := range parts {
		text += around("", part, "\n")
	}
	return strings.TrimSuffix(text, "\n")
}
