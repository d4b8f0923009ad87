package ticket

import (
	"cmp"
	"html"
	"slices"
	"strings"

	"github.com/planwarden/planwarden/internal/support/markdown"
)

// renderHTML escapes everything, since iTop silently drops an unknown tag with all that follows it.
func renderHTML(t Ticket) string {
	escape := func(s string) string { return html.EscapeString(markdown.Clean(s)) }
	var body string
	for _, s := range t.Sections {
		var items strings.Builder
		for _, item := range s.Items {
			items.WriteString(element("li", escape(item)))
		}
		body += element("h2", escape(s.Heading)) +
			element("p", textHTML(s.Text)) +
			element("ul", items.String()) +
			element("pre", escape(s.Pre))
	}
	link := escape(t.Link)
	if strings.HasPrefix(link, "https://") || strings.HasPrefix(link, "http://") {
		link = `<a href="` + link + `">` + link + "</a>"
	}
	// iTop refuses an empty description.
	return cmp.Or(body+element("p", link), element("p", escape(t.taggedTitle())))
}

func textHTML(text string) string {
	lines := strings.Split(markdown.Clean(text), "\n")
	for i, line := range lines {
		var out strings.Builder
		for _, span := range markdown.Spans(line) {
			escaped := html.EscapeString(span.Text)
			if span.Code {
				escaped = element("code", escaped)
			}
			out.WriteString(escaped)
		}
		lines[i] = out.String()
	}
	return strings.Join(lines, "<br>")
}

func element(tag, content string) string {
	if content == "" {
		return ""
	}
	return "<" + tag + ">" + content + "</" + tag + ">"
}

func renderMarkdown(t Ticket) string {
	var blocks []string
	for _, s := range t.Sections {
		if s.Heading != "" {
			blocks = append(blocks, "### "+markdown.Text(s.Heading))
		}
		for line := range strings.Lines(s.Text) {
			if text := markdown.TextWithCode(line); text != "" {
				blocks = append(blocks, text)
			}
		}
		// Items are addresses and names that people copy, so they keep every character.
		var list []string
		for _, item := range s.Items {
			list = append(list, "- "+markdown.Code(item))
		}
		if list != nil {
			blocks = append(blocks, strings.Join(list, "\n"))
		}
		if s.Pre != "" {
			blocks = append(blocks, markdown.Fence("text", s.Pre))
		}
	}
	if t.Link != "" {
		blocks = append(blocks, markdown.Link(t.Link, t.Link))
	}
	return strings.Join(blocks, "\n\n") + "\n"
}

// renderText is for iTop's log, which keeps plain text as it is. It ends in the tag.
func renderText(t Ticket) string {
	var blocks []string
	for _, s := range t.Sections {
		lines := []string{s.Heading, s.Text}
		for _, item := range s.Items {
			lines = append(lines, "- "+markdown.Line(item))
		}
		lines = slices.DeleteFunc(append(lines, s.Pre), func(line string) bool { return line == "" })
		blocks = append(blocks, strings.Join(lines, "\n"))
	}
	blocks = append(blocks, strings.TrimSpace(t.Link+" "+t.tag()))
	return markdown.Clean(strings.Join(blocks, "\n\n"))
}
