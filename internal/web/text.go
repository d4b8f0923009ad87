package web

import (
	"fmt"
	"html/template"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
)

// converter leaves out raw HTML and links to scripts, as goldmark does unless told otherwise.
var converter = sync.OnceValue(func() goldmark.Markdown {
	return goldmark.New(goldmark.WithExtensions(extension.Table))
})

var (
	// alertMark is the line by which forges colour a quote.
	alertMark = regexp.MustCompile(`(?m)^> \[![A-Z]+\]\n`)
	// foldTitle matches the title of a <details> block, which goldmark would drop as raw HTML.
	foldTitle = regexp.MustCompile(`(?m)^<details><summary>(.*)</summary>$`)
)

// prose renders Markdown that was worded for a comment.
func prose(text string) (template.HTML, error) {
	var out strings.Builder
	text = foldTitle.ReplaceAllString(alertMark.ReplaceAllString(text, ""), "**$1**")
	err := converter().Convert([]byte(text), &out)
	return template.HTML(out.String()), err
}

// phrase is prose for a part of a sentence.
func phrase(text string) (template.HTML, error) {
	html, err := prose(strings.Join(strings.Fields(text), " "))
	return template.HTML(strings.TrimSuffix(strings.TrimPrefix(string(html), "<p>"), "</p>\n")), err
}

// counted returns "1 root" or "2 roots".
func counted(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}

func stamp(at time.Time) string { return at.UTC().Format(time.RFC3339) }

func moment(at time.Time) string { return at.UTC().Format("2 Jan 2006, 15:04 UTC") }

func ago(at time.Time) string {
	const day = 24 * time.Hour
	switch age := time.Since(at); {
	case age < time.Minute:
		return "just now"
	case age < time.Hour:
		return fmt.Sprintf("%d min ago", age/time.Minute)
	case age < day:
		return counted(int(age/time.Hour), "hour", "hours") + " ago"
	case age < 30*day:
		return counted(int(age/day), "day", "days") + " ago"
	}
	return at.UTC().Format("2 Jan 2006")
}

// took formats the time from start to end, or to now if end is zero.
func took(start, end time.Time) string {
	if end.IsZero() {
		end = time.Now()
	}
	switch span := max(end.Sub(start).Round(time.Second), time.Second); {
	case span < time.Minute:
		return fmt.Sprintf("%d s", span/time.Second)
	case span < time.Hour:
		return fmt.Sprintf("%d min %d s", span/time.Minute, span%time.Minute/time.Second)
	default:
		return fmt.Sprintf("%d h %d min", span/time.Hour, span%time.Hour/time.Minute)
	}
}
