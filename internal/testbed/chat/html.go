package chat

import (
	"encoding/xml"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
)

var (
	mention = regexp.MustCompile(`@\w`)
	webLink = regexp.MustCompile(`https?://\S+|www\.\S+`)
	// autolink is what Telegram's and Matrix's clients make clickable outside code.
	autolink = regexp.MustCompile(`https?://\S+|\w\.(com|org|gg)\b|(^|\s)[/#][a-z]\w*`)
)

// page is a message in HTML, as a client shows it.
type page struct {
	// prose is the part of text that is neither code nor a link.
	text, prose string
	targets     []string
}

// readHTML parses markup. ok is false if the markup is not well formed, or has a tag that is not in tags.
func readHTML(markup string, tags ...string) (p page, ok bool) {
	decoder := xml.NewDecoder(strings.NewReader(markup))
	var open []string
	for {
		token, err := decoder.Token()
		if err != nil {
			return p, errors.Is(err, io.EOF)
		}
		switch token := token.(type) {
		case xml.StartElement:
			open = append(open, token.Name.Local)
			if !slices.Contains(tags, token.Name.Local) {
				return p, false
			}
			for _, attribute := range token.Attr {
				p.targets = append(p.targets, attribute.Value)
			}
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			p.text += string(token)
			if !slices.Contains(open, "code") && !slices.Contains(open, "a") {
				p.prose += string(token) + "\n"
			}
		default:
			return p, false
		}
	}
}

func (p page) show(m *Message) {
	m.Text = strings.Join(append([]string{p.text}, p.targets...), "\n")
	m.Links = append(autolink.FindAllString(p.prose, -1), p.targets...)
}
