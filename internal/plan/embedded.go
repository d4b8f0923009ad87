package plan

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/parser"
)

// Longer documents, and those that may nest deeply, are compared by their lines.
const (
	maxJSONBytes = 1 << 20
	maxYAMLBytes = 32 << 10
	maxBrackets  = 500
)

var (
	// Cloud-init files and scripts are easier to read as a diff of lines.
	lineOriented = regexp.MustCompile(`^\s*(#cloud-config|#!|## template:)`)
	yamlComment  = regexp.MustCompile(`(?m)(^|\s)#.*$`)
)

// parseBoth parses two strings as documents of the same syntax. syntax is empty if they are not such documents.
func parseBoth(old, current string) (before, after any, syntax string) {
	before, after = parseJSON(old), parseJSON(current)
	if before != nil && after != nil {
		return before, after, "JSON"
	}
	// A comparison by keys would not show a changed comment.
	if !strings.Contains(old+current, "\n") ||
		!slices.Equal(yamlComment.FindAllString(old, -1), yamlComment.FindAllString(current, -1)) {
		return nil, nil, ""
	}
	before, after = parseYAML(old), parseYAML(current)
	if before != nil && after != nil {
		return before, after, "YAML"
	}
	return nil, nil, ""
}

func opensAsJSON(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "{") || strings.HasPrefix(text, "[")
}

// parseJSON returns nil for anything but an object or an array within the limits.
func parseJSON(text string) (document any) {
	if !opensAsJSON(text) || len(text) > maxJSONBytes || !json.Valid([]byte(text)) {
		return nil
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if decoder.Decode(&document) != nil || depth(document) > maxDepth {
		return nil
	}
	return withNulls(document)
}

// null stands for a document's null, which unlike a plan's differs from a missing key.
const null = json.Number("null")

func withNulls(value any) any {
	switch value := value.(type) {
	case nil:
		return null
	case map[string]any:
		for key, member := range value {
			value[key] = withNulls(member)
		}
	case []any:
		for i, element := range value {
			value[i] = withNulls(element)
		}
	}
	return value
}

func depth(value any) (deepest int) {
	switch value := value.(type) {
	case map[string]any:
		for _, member := range value {
			deepest = max(deepest, depth(member))
		}
	case []any:
		for _, element := range value {
			deepest = max(deepest, depth(element))
		}
	}
	return deepest + 1
}

// parseYAML returns nil for anything but one mapping without anchors and tags.
func parseYAML(text string) (document any) {
	if len(text) > maxYAMLBytes || lineOriented.MatchString(text) ||
		strings.Count(text, "[")+strings.Count(text, "{") > maxBrackets {
		return nil
	}
	// The text is untrusted, and some input makes the parser panic.
	defer func() {
		if recover() != nil {
			document = nil
		}
	}()
	file, err := parser.ParseBytes([]byte(text), 0)
	if err != nil || len(file.Docs) != 1 {
		return nil
	}
	plain := true
	mapping, isMapping := yamlValue(file.Docs[0].Body, &plain).(map[string]any)
	if !plain || !isMapping || depth(mapping) > maxDepth {
		return nil
	}
	return mapping
}

// yamlValue keeps scalars as they are written, so that 0644 is not shown as
// 420. It sets plain to false if it finds YAML that keys and values cannot express.
func yamlValue(node ast.Node, plain *bool) any {
	switch node := node.(type) {
	case *ast.MappingNode:
		mapping := map[string]any{}
		for _, pair := range node.Values {
			key := Value{raw: yamlValue(pair.Key, plain)}
			mapping[key.Text()] = yamlValue(pair.Value, plain)
		}
		return mapping
	case *ast.SequenceNode:
		list := make([]any, len(node.Values))
		for i, element := range node.Values {
			list[i] = yamlValue(element, plain)
		}
		return list
	case *ast.StringNode:
		return node.Value
	case *ast.LiteralNode:
		return node.Value.Value
	case *ast.NullNode:
		return null
	case *ast.IntegerNode, *ast.FloatNode, *ast.BoolNode, *ast.InfinityNode, *ast.NanNode:
		return json.Number(node.GetToken().Value)
	}
	*plain = false
	return nil
}
