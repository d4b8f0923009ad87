package hclfile

import (
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const (
	// MaxSize is the size in bytes of the largest file that is parsed.
	MaxSize = 2 << 20
	// MaxNesting is the deepest nesting that is parsed. The parser recurses, and a stack overflow ends the process.
	MaxNesting = 1000
	// The parser takes quadratic time for a long number, and for a string of many pieces.
	maxDigits  = 1000
	maxCopying = 1 << 29
)

// TokenLimit is the maximum number of tokens to parse, including words in strings and comments. The parser needs
// hundreds of bytes for each token.
type TokenLimit int

const (
	// Quick is for callers that read many files, and have a safe fallback for a file that is not parsed.
	Quick TokenLimit = 200_000
	// Thorough is for callers that would miss a finding if they skipped a file. It admits every file up to MaxSize.
	Thorough TokenLimit = MaxSize
)

type lexer func(source []byte, name string, start hcl.Pos) (hclsyntax.Tokens, hcl.Diagnostics)

var closers = map[hclsyntax.TokenType]hclsyntax.TokenType{
	hclsyntax.TokenOParen: hclsyntax.TokenCParen, hclsyntax.TokenOBrack: hclsyntax.TokenCBrack,
	hclsyntax.TokenOBrace: hclsyntax.TokenCBrace, hclsyntax.TokenTemplateInterp: hclsyntax.TokenTemplateSeqEnd,
	hclsyntax.TokenTemplateControl: hclsyntax.TokenTemplateSeqEnd,
}

// tooCostly reports whether source exceeds a limit of the parser. It runs the lexer only if counting bytes cannot
// decide that.
func tooCostly(source []byte, lex lexer, limit TokenLimit) bool {
	if len(source) > MaxSize {
		return true
	}
	var words, nesting, pieces, digits int
	inWord := false
	for _, c := range source {
		isDigit := '0' <= c && c <= '9'
		isWord := isDigit || c == '_' || 'a' <= c|0x20 && c|0x20 <= 'z'
		if c != ' ' && (!isWord || !inWord) {
			words++
		}
		inWord = isWord
		digits++
		if !isDigit {
			digits = 0
		}
		if digits > maxDigits || words > int(limit) {
			return true
		}
		if strings.IndexByte("([{?!-+*/%<>=&|", c) >= 0 {
			nesting++
		}
		if c == '$' || c == '%' || c == '\n' {
			pieces += 2
		}
	}
	if nesting <= MaxNesting && pieces*(len(source)+16*pieces) <= maxCopying {
		return false
	}
	tokens, _ := lex(source, "", hcl.InitialPos)
	return depthOf(tokens) > MaxNesting || copyingOf(tokens) > maxCopying
}

// JSONWithinLimits reports whether JSON text is within MaxSize and MaxNesting. Brackets in strings do not count.
func JSONWithinLimits(text []byte) bool {
	if len(text) > MaxSize {
		return false
	}
	depth, inString := 0, false
	for i := 0; i < len(text) && depth <= MaxNesting; i++ {
		switch c := text[i]; {
		case inString && c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth = max(0, depth-1)
		}
	}
	return depth <= MaxNesting
}

// copyingOf estimates the bytes that are moved to join the pieces of each
// string, which takes the parser quadratic time.
func copyingOf(tokens hclsyntax.Tokens) (total int) {
	lengths := []int{0}
	for _, token := range tokens {
		switch last := len(lengths) - 1; token.Type {
		case hclsyntax.TokenOQuote, hclsyntax.TokenOHeredoc:
			lengths = append(lengths, 0)
		case hclsyntax.TokenCQuote, hclsyntax.TokenCHeredoc:
			lengths = lengths[:max(1, last)]
		case hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit:
			lengths[last] += 16 + len(token.Bytes)
			total += lengths[last]
		}
	}
	return total
}

// depthOf returns the deepest nesting. Brackets, template directives and each operator in a chain count as a level.
func depthOf(tokens hclsyntax.Tokens) (deepest int) {
	type level struct {
		closer hclsyntax.TokenType
		start  int
	}
	levels := []level{{}}
	depth, directives := 0, 0
	for i, token := range tokens {
		top := levels[len(levels)-1]
		switch closer, opens := closers[token.Type]; {
		case opens:
			if token.Type == hclsyntax.TokenOBrack { // a[b][c] is a chain too.
				depth++
			}
			depth++
			levels = append(levels, level{closer, depth})
		case token.Type == top.closer && len(levels) > 1:
			depth = top.start - 1
			levels = levels[:len(levels)-1]
		case token.Type == hclsyntax.TokenComma, token.Type == hclsyntax.TokenEqual:
			depth = top.start
		case token.Type == hclsyntax.TokenIdent && top.closer == hclsyntax.TokenTemplateSeqEnd:
			if word := string(token.Bytes); word == "if" || word == "for" {
				directives++
			} else if (word == "endif" || word == "endfor") && tokens[i-1].Type == hclsyntax.TokenTemplateControl {
				directives = max(0, directives-1)
			}
		case isOperator(token):
			depth++
		}
		deepest = max(deepest, depth+directives)
	}
	return deepest
}

func isOperator(token hclsyntax.Token) bool {
	switch token.Type {
	case hclsyntax.TokenQuotedLit, hclsyntax.TokenStringLit, hclsyntax.TokenComment, hclsyntax.TokenOHeredoc:
		return false
	}
	return len(token.Bytes) > 0 && strings.IndexByte("?!-+*/%<>=&|", token.Bytes[0]) >= 0
}
