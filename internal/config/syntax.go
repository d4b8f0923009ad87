package config

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"

	"github.com/planwarden/planwarden/internal/support/textfile"
)

// Limits on a file, since a merge request can write one, and the parser's cost
// grows with the square of depth and of length.
const (
	maxFileSize  = 256 << 10
	maxTokens    = 30_000
	maxDepth     = 32
	maxKeyLength = 256
)

var (
	// quotation matches where a message of the parser repeats more than a character of the source.
	quotation = regexp.MustCompile(`\s*(".*|'\w[^'].*)|:\s.*`)
	// tabOnly matches a blank line that the parser would take for one indented with tabs.
	tabOnly  = regexp.MustCompile(`(?m)^ *\t[ \t]*$`)
	bareStar = regexp.MustCompile(`[-:,\[]\s*\*[*/.]`)
	// bareVariable matches a ${ outside quotes within braces or brackets.
	bareVariable = regexp.MustCompile(`(^|\s)[{\[]([^"']|"[^"]*"|'[^']*')*\$\{`)
)

// parse returns the file's one document. It is nil for an empty file, and after a problem.
func parse(data []byte, p *problems) ast.Node {
	text, ok := toText(data, p)
	if !ok {
		return nil
	}
	tokens := withoutEmptyDocuments(lexer.Tokenize(tabOnly.ReplaceAllString(text, "")))
	if !parsable(tokens, p) {
		return nil
	}
	file, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		explainSyntax(err, strings.Split(text, "\n"), p)
		return nil
	}
	var body ast.Node
	for _, document := range file.Docs {
		if document.Body == nil || document.Body.Type() == ast.DirectiveType {
			continue
		}
		if body != nil {
			p.at(lineOf(document.Body), "", "a second YAML document starts here: remove the --- above it")
			return nil
		}
		body = document.Body
	}
	return body
}

// toText returns UTF-8 with plain newlines, however an editor saved the file.
func toText(data []byte, p *problems) (string, bool) {
	if len(data) > maxFileSize {
		p.at(1, "", "the file is over %d KiB: use globs in place of long lists", maxFileSize>>10)
		return "", false
	}
	data, err := io.ReadAll(textfile.NewReader(bytes.NewReader(data)))
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(data))
	if err != nil {
		p.at(1+strings.Count(text, "\n"), "", "%v", err)
		return "", false
	}
	return text, true
}

// withoutEmptyDocuments drops a --- that another follows, where the parser would silently stop reading.
func withoutEmptyDocuments(tokens token.Tokens) token.Tokens {
	var kept token.Tokens
	for _, t := range tokens {
		repeated := t.Type == token.DocumentHeaderType && len(kept) > 0 && kept[len(kept)-1].Type == t.Type
		if t.Type != token.CommentType && !repeated {
			kept = append(kept, t)
		}
	}
	return kept
}

// parsable refuses what the parser would take too long over, or misread.
func parsable(tokens token.Tokens, p *problems) bool {
	depth, dashes := 0, 0
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			depth++
		case token.SequenceEndType, token.MappingEndType:
			depth = max(depth-1, 0)
		}
		if dashes++; t.Type != token.SequenceEntryType && t.Type != token.MappingKeyType {
			dashes = 0
		}
		switch {
		case i > maxTokens:
			p.at(t.Position.Line, "", "the file has too many entries: use globs in place of long lists")
		case depth+dashes > maxDepth:
			p.at(t.Position.Line, "", "lists and maps are nested more than %d deep", maxDepth)
		case len(t.Value) > maxKeyLength && t.NextType() == token.MappingValueType:
			p.at(t.Position.Line, "", "a key is longer than %d bytes", maxKeyLength)
		case t.Type == token.StringType && strings.Contains(strings.TrimSpace(t.Origin), "\t") && !strings.Contains(t.Value, "\t"):
			p.at(t.Position.Line, "", "a tab stands within a value or before it: use spaces, or %s", quoteRemedy)
		default:
			continue
		}
		return false
	}
	return true
}

// explainSyntax words a parser's error anew, since its own text shows the lines around it.
func explainSyntax(err error, lines []string, p *problems) {
	number, message := 1, "it cannot be parsed"
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		message = quotation.ReplaceAllString(syntax.GetMessage(), "")
		if t := syntax.GetToken(); t != nil {
			number = max(min(t.Position.Line, len(lines)), 1)
		}
	}
	line := lines[number-1]
	remedy := "check the indentation and the colons near this line, and quote values that hold punctuation"
	switch {
	case strings.Contains(line[:len(line)-len(strings.TrimLeft(line, " \t"))], "\t"):
		message, remedy = "a tab indents this line", "indent with spaces"
	case strings.Contains(line, "\u00a0"):
		remedy = "replace the no-break spaces in this line with plain ones"
	case strings.HasPrefix(line, "```"):
		remedy = "remove the Markdown fence around the text"
	case bareStar.MatchString(line):
		remedy = "quote a value that starts with *"
	case bareVariable.MatchString(line):
		remedy = `within { } or [ ], quote a variable: "${NAME}"`
	}
	p.at(number, "", "not valid YAML (%s): %s", message, remedy)
}

func lineOf(node ast.Node) int {
	if t := node.GetToken(); t != nil {
		return t.Position.Line
	}
	return 1
}
