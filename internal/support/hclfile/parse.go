package hclfile

import (
	"encoding/json"
	"errors"
	"io/fs"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	hcljson "github.com/hashicorp/hcl/v2/json"
)

// ErrLimit is returned for text that exceeds a limit, and so was not parsed. An engine may still accept it.
var ErrLimit = errors.New("the text is too large or too deeply nested to parse")

// Read returns the content of a regular file, unless the file is larger than limit bytes.
//
// It converts nothing, because engines do not. They accept UTF-8 with either line ending, and with a byte-order mark
// in the native syntax only. They refuse UTF-16. The parsers in this package do the same.
func Read(fsys fs.FS, name string, limit int64) (text []byte, ok bool) {
	info, err := fs.Stat(fsys, name)
	if err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	text, err = fs.ReadFile(fsys, name)
	return text, err == nil
}

// Parse reads the native syntax. The body is never nil: after an error, it has what could be read.
func Parse(name string, text []byte, limit TokenLimit) (*hclsyntax.Body, error) {
	if tooCostly(text, hclsyntax.LexConfig, limit) {
		return &hclsyntax.Body{}, ErrLimit
	}
	file, diags := hclsyntax.ParseConfig(text, name, hcl.InitialPos)
	body, _ := file.Body.(*hclsyntax.Body)
	if body == nil {
		body = &hclsyntax.Body{}
	}
	body.Blocks = slices.DeleteFunc(body.Blocks, func(block *hclsyntax.Block) bool { return block.Body == nil })
	if diags.HasErrors() {
		return body, diags
	}
	return body, nil
}

// ParseTemplate parses a template that begins at start in a file. It returns nil if the text cannot be parsed.
func ParseTemplate(name string, text []byte, start hcl.Pos, limit TokenLimit) hclsyntax.Expression {
	if tooCostly(text, hclsyntax.LexTemplate, limit) {
		return nil
	}
	expr, diags := hclsyntax.ParseTemplate(text, name, start)
	if diags.HasErrors() {
		return nil
	}
	return expr
}

// ParseJSON parses a file in the JSON syntax as one value. It returns nil if the text cannot be parsed.
func ParseJSON(name string, text []byte) hcl.Expression {
	if !isSafeJSON(text) {
		return nil
	}
	expr, diags := hcljson.ParseExpression(text, name)
	if diags.HasErrors() {
		return nil
	}
	return expr
}

// Body returns the parts of a file that can be parsed, in either syntax. It ignores errors, which the engine reports.
func Body(name string, text []byte) hcl.Body {
	if !IsJSON(name) {
		body, _ := Parse(name, text, Thorough)
		return body
	}
	if !isSafeJSON(text) {
		return hcl.EmptyBody()
	}
	file, _ := hcljson.Parse(text, name)
	return file.Body
}

// isSafeJSON reports whether text is valid JSON within the limits. It must be valid because HCL's parser continues
// after an error, and the nesting cannot be counted from there on.
func isSafeJSON(text []byte) bool { return JSONWithinLimits(text) && json.Valid(text) }
