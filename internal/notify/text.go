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

// zeroWidthSpace is invisible, and breaks the markup for which a service has no escape.
const zeroWidthSpace = "\u200b"

var (
	webAddress = regexp.MustCompile(`(?i)://|www\.`)
	// autolink finds what some client turns into a link: a domain, a /command or a #tag.
	autolink   = regexp.MustCompile(`(\S\.|(?:^|[^\pL\pN])/|#)(\pL)`)
	urlEscaper = strings.NewReplacer(" ", "%20", "<", "%3C", ">", "%3E", "|", "%7C", `"`, "%22", "`", "%60", `\`, "%5C")
)

// breakLinks breaks web addresses, and leaves resource addresses fit for copying.
func breakLinks(s string) string {
	return webAddress.ReplaceAllStringFunc(s, func(start string) string {
		return start[:1] + zeroWidthSpace + start[1:]
	})
}

// breakMentions breaks every @name.
func breakMentions(s string) string { return strings.ReplaceAll(s, "@", "@"+zeroWidthSpace) }

// breakAll breaks links, mentions, commands and tags. It is for text outside a code block.
func breakAll(s string) string {
	s = breakMentions(breakLinks(s))
	for range 2 { // Matches can overlap, as in a.b.com.
		s = autolink.ReplaceAllString(s, "$1"+zeroWidthSpace+"$2")
	}
	return s
}

func (m Message) title() string {
	title := strings.TrimSpace(markdown.Line(m.Title))
	return markdown.Cut(cmp.Or(title, "planwarden: "+string(m.Event)), titleLimit)
}

// text returns as many lines as fit in room bytes after escaping, followed by a count of the lines left out.
func (m Message) text(room int, escape func(string) string) string {
	var lines []string
	for i, line := range m.Lines {
		line = escape(markdown.Cut(markdown.Line(line), lineLimit))
		room -= len(line) + 1
		if room < 0 {
			lines = append(lines, fmt.Sprintf("… and %d more", len(m.Lines)-i))
			break
		}
		lines = append(lines, line)
	}
	return strings.TrimSpace(strings.Join(lines, "\n"))
}

// link has a plain label, and a URL that is escaped so that it cannot close any markup.
type link struct{ label, url string }

func (m Message) links() (links []link) {
	subject := markdown.Cut(markdown.Line(cmp.Or(m.Repo, "Details")), labelLimit)
	if m.Number != 0 {
		subject += fmt.Sprintf(" %s%d", cmp.Or(m.Sigil, "#"), m.Number)
	}
	for _, l := range []link{{subject, m.URL}, {"Ticket", m.TicketURL}} {
		l.url = urlEscaper.Replace(markdown.Line(l.url))
		isWeb := strings.HasPrefix(l.url, "https://") || strings.HasPrefix(l.url, "http://")
		if isWeb && len(l.url) <= linkLimit {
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
	title = "<b>" + htmlEscaper.Replace(breakAll(m.title())) + "</b>"
	escape := func(s string) string { return htmlEscaper.Replace(breakMentions(s)) }
	lines = wrap("<pre><code>", m.text(linesLimit, escape), "</code></pre>")
	links = m.linkLine(func(l link) string {
		return `<a href="` + html.EscapeString(l.url) + `">` + escape(l.label) + "</a>"
	})
	return title, lines, links
}

var htmlEscaper = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")

// wrap puts text between before and after, unless it is empty.
func wrap(before, text, after string) string {
	if text == "" {
		return ""
	}
	return before + text + after
}

// joinLines puts each part that is not empty on a line of its own.
func joinLines(parts ...string) (text string) {
	for _, part := range parts {
		text += wrap("", part, "\n")
	}
	return strings.TrimSuffix(text, "\n")
}
