package roots

import (
	"bytes"
	"errors"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/planwarden/planwarden/internal/support/hclfile"
)

// grammar is the way in which a file is parsed.
type grammar uint8

const (
	native grammar = iota
	jsonConfiguration
	jsonVariables
	template
	// templateReads parses a template, and keeps only its calls of functions that read files.
	templateReads
)

// file holds the parts of a parsed file that discovery needs. It is immutable and does not contain the file's name, so
// several trees can share it.
type file struct {
	// body is pruned: see prune.
	body     *hclsyntax.Body
	template hclsyntax.Expression
	sites    []site
	broken   bool
	// withinLimits is false if the file is missing, too large or too deeply nested.
	withinLimits bool
	// source is kept only if the file is broken.
	source []byte
}

var unreadable = &file{body: &hclsyntax.Body{}, broken: true}

type fileKey struct {
	name    string
	grammar grammar
}

func grammarOf(name string) grammar {
	switch {
	case !hclfile.IsJSON(name):
		return native
	case hclfile.IsConfiguration(name), strings.HasSuffix(name, ".hcl.json"):
		return jsonConfiguration
	}
	return jsonVariables
}

func (r *repository) parse(name string) *file { return r.parseAs(name, grammarOf(name)) }

func (r *repository) parseAs(name string, as grammar) *file {
	name, _ = r.resolve(place{".", name})
	key := fileKey{name, as}
	if r.files[key] != nil {
		return r.files[key]
	}
	blob := fileKey{r.options.Blobs[name], as}
	f := r.options.Cache.get(blob)
	if f == nil {
		f = unreadable
		if source, ok := hclfile.Read(r.fsys, name, hclfile.MaxSize); ok {
			f = parseSource(source, as)
			r.options.Cache.put(blob, f)
		}
	}
	r.files[key] = f
	return f
}

func parseSource(source []byte, as grammar) *file {
	f := &file{body: &hclsyntax.Body{}}
	switch as {
	case native:
		var err error
		f.body, err = hclfile.Parse("", source, hclfile.Quick)
		f.broken = err != nil
		f.withinLimits = !errors.Is(err, hclfile.ErrLimit)
	case jsonConfiguration, jsonVariables:
		var ok bool
		f.body, ok = parseJSON(source, as == jsonVariables)
		f.broken = !ok
		f.withinLimits = hclfile.JSONWithinLimits(source)
	case template:
		f.template = parseTemplate(source)
		f.broken = f.template == nil
		return f
	case templateReads:
		if bytes.Contains(source, []byte("file")) {
			f.sites = expressionSites(parseTemplate(source), nil)
		}
		return f
	}
	if f.broken {
		f.source = source
	}
	f.sites = bodySites(nil, nil, f.body, nil)
	prune(f.body)
	return f
}

// parseTemplate returns nil if source is not a valid template.
func parseTemplate(source []byte) hclsyntax.Expression {
	return hclfile.ParseTemplate("", source, hcl.InitialPos, hclfile.Quick)
}

// prune removes the bodies of resources and similar blocks to save memory. Call it after the sites are collected.
func prune(body *hclsyntax.Body) {
	for _, block := range body.Blocks {
		if isRemoteState(block) {
			continue
		}
		switch block.Type {
		case "resource", "data", "ephemeral", "provider", "output", "check", "import", "moved":
			each := block.Body.Attributes["for_each"]
			block.Body = unreadable.body
			if each != nil {
				block.Body = &hclsyntax.Body{Attributes: hclsyntax.Attributes{"for_each": each}}
			}
		case "variable":
			block.Body.Blocks = nil
			delete(block.Body.Attributes, "description")
		}
	}
}
