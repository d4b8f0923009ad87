package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
	"go.yaml.in/yaml/v4/plugin/loaderlimits"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// A file has limits because a merge request can write one.
const (
	maxFileSize = 256 << 10
	maxDepth    = 32
)

const quoteRemedy = "put the value in quotes"

// harmless matches the lines that mean nothing and that the parser would refuse:
// a blank one with a tab, and the directive for YAML 1.2.
var harmless = regexp.MustCompile(`(?m)^( *\t|%YAML 1\.2)[ \t]*$`)

// syntaxRemedies has advice for a line that the parser refuses. The first match wins.
var syntaxRemedies = []struct {
	line   *regexp.Regexp
	remedy string
}{
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("\u00a0"), "replace the no-break spaces in this line with plain ones"},
	{regexp.MustCompile("^```"), "remove the Markdown fence around the text"},
	{regexp.MustCompile(`[-:,\[]\s*\*`), "quote a value that starts with *"},
	{regexp.MustCompile(`(^|\s)[{\[]([^"']|"[^"]*"|'[^']*')*\$\{`), `within { } or [ ], quote a variable: "${NAME}"`},
}

// parse returns the top node of the file's one document. It is nil for an empty file, and after a problem.
func parse(data []byte, p *problems) (top *yaml.Node) {
	if len(data) > maxFileSize {
		p.at(1, "", "the file is over %d KiB: use globs in place of long lists", maxFileSize>>10)
		return nil
	}
	data, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if err != nil {
		p.at(1+strings.Count(text, "\n"), "", "%v", err)
		return nil
	}
	text = harmless.ReplaceAllString(text, "")
	var documents []yaml.Node
	depthLimit := yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthValue(maxDepth)))
	if err := yaml.Load([]byte(text), &documents, yaml.WithAllDocuments(), depthLimit); err != nil {
		explainSyntax(err, strings.Split(text, "\n"), p)
		return nil
	}
	for _, document := range documents {
		switch body := document.Content[0]; {
		case isNull(body):
		case top != nil:
			p.at(body.Line, "", "a second YAML document starts here: remove the --- above it")
			return nil
		default:
			top = body
		}
	}
	return top
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// explainSyntax reports a parser's error with a remedy.
func explainSyntax(err error, lines []string, p *problems) {
	number, message := 1, "it cannot be parsed"
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		number, message = syntax.Mark.Line, syntax.Message
		during := syntax.ContextMsg
		if strings.HasSuffix(during, "simple key") || strings.HasSuffix(during, "quoted scalar") {
			number = syntax.ContextMark.Line // The line that lacks a colon or a closing quote.
		}
		number = max(min(number, len(lines)), 1)
	}
	if number > 1 && strings.Contains(lines[number-2], ":\u00a0") {
		number-- // The parser does not see a key in that line, and fails only at the next line.
	}
	if strings.HasPrefix(message, "unknown anchor") {
		// The parser's message has the name, which may be a password that starts with *.
		message = "no anchor above has the name of this alias"
	}
	remedy := "check the indentation and the colons near this line, and quote values that contain punctuation"
	for _, known := range syntaxRemedies {
		if known.line.MatchString(lines[number-1]) {
			remedy = known.remedy
			break
		}
	}
	p.at(number, "", "not valid YAML (%s): %s", message, remedy)
}
