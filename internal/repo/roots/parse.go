package roots

import (
	"bytes"
	"io/fs"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
)

const maxFileSize = 2 << 20

// grammar is the way in which a file is parsed.
type grammar uint8

const (
	native grammar = iota
	jsonConfiguration
	jsonVariables
	template
	// templateReads keeps only what a template reads in its turn.
	templateReads
)

// file is what discovery needs of a file, as far as it could be parsed. It is
// never changed, and knows nothing of its name, so that trees can share it.
type file struct {
	// body lacks the insides of resources and the like.
	body     *hclsyntax.Body
	template hclsyntax.Expression
	sites    []site
	broken   bool
	// parsed is false if the file is broken because it is missing or too large.
	parsed bool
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
	case !strings.HasSuffix(name, ".json"):
		return native
	case isConfiguration(name), strings.HasSuffix(name, ".hcl.json"):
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
		if source, ok := r.read(name, maxFileSize); ok {
			f = parseSource(source, as)
			r.options.Cache.put(blob, f)
		}
	}
	r.files[key] = f
	return f
}

func (r *repository) read(name string, limit int64) ([]byte, bool) {
	if info, err := fs.Stat(r.fsys, name); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil, false
	}
	source, err := fs.ReadFile(r.fsys, name)
	return source, err == nil
}

func parseSource(source []byte, as grammar) *file {
	f := &file{body: &hclsyntax.Body{}}
	switch as {
	case native:
		if f.broken = tooCostly(source, hclsyntax.LexConfig); !f.broken {
			f.parsed = true
			parsed, diags := hclsyntax.ParseConfig(source, "", hcl.InitialPos)
			if body, ok := parsed.Body.(*hclsyntax.Body); ok && body != nil {
				f.body = body
			}
			f.broken = diags.HasErrors()
		}
	case jsonConfiguration, jsonVariables:
		var ok bool
		f.body, ok = parseJSON(source, as == jsonVariables)
		f.broken, f.parsed = !ok, true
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
	f.body.Blocks = slices.DeleteFunc(f.body.Blocks, func(block *hclsyntax.Block) bool { return block.Body == nil })
	f.sites = bodySites(nil, nil, f.body, nil)
	prune(f.body)
	return f
}

// parseTemplate returns nil for what is not a template.
func parseTemplate(source []byte) hclsyntax.Expression {
	if tooCostly(source, hclsyntax.LexTemplate) {
		return nil
	}
	expr, diags := hclsyntax.ParseTemplate(source, "", hcl.InitialPos)
	if diags.HasErrors() {
		return nil
	}
	return expr
}

// prune drops the bulk of a syntax tree, once its sites are known.
func prune(body *hclsyntax.Body) {
	for _, block := range body.Blocks {
		if isRemoteState(block) {
			continue
		}
		switch block.Type {
		case "resource", "data", "ephemeral", "provider", "output", "check", "import", "moved":
			each := block.Body.Attributes["for_each"]
			if block.Body = unreadable.body; each != nil {
				block.Body = &hclsyntax.Body{Attributes: hclsyntax.Attributes{"for_each": each}}
			}
		case "variable":
			block.Body.Blocks = nil
			delete(block.Body.Attributes, "description")
		}
	}
}

func label(block *hclsyntax.Block, i int) string {
	if i < len(block.Labels) {
		return block.Labels[i]
	}
	return ""
}

// blocksOf returns a body's blocks of one type.
func blocksOf(body *hclsyntax.Body, blockType string) (blocks []*hclsyntax.Block) {
	for _, block := range body.Blocks {
		if block.Type == blockType && block.Body != nil {
			blocks = append(blocks, block)
		}
	}
	return blocks
}
