package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"
	tfjson "github.com/hashicorp/terraform-json"
)

var errShape = errors.New("a member has another type")

// stream steps through JSON, so that no large value is buffered whole.
type stream struct{ *jsontext.Decoder }

// newStream reads JSON as encoding/json does, except that each field of type any gets a tree.
func newStream(r io.Reader) stream {
	trees := newTreeDecoder()
	withTrees := jsonv2.WithUnmarshalers(jsonv2.JoinUnmarshalers(
		jsonv2.UnmarshalFromFunc(trees.readTree),
		jsonv2.UnmarshalFromFunc(trees.readMarks),
	))
	return stream{jsontext.NewDecoder(r, jsonv1.DefaultOptionsV1(), withTrees)}
}

func (s stream) decode(into any) error { return jsonv2.UnmarshalDecode(s.Decoder, into) }

// decodeOnce is decode without a first pass to check the syntax.
// It fails on tfjson.Change, which has a field tag that only decode tolerates.
func (s stream) decodeOnce(into any) error {
	return jsonv2.UnmarshalDecode(s.Decoder, into, jsonv1.ReportErrorsWithLegacySemantics(false))
}

func (s stream) object(field func(key string) error) error {
	return s.each('{', '}', func() error {
		key, err := s.ReadToken()
		if err != nil {
			return err
		}
		return field(key.String())
	})
}

func (s stream) array(element func() error) error { return s.each('[', ']', element) }

// each calls next for every member of an object or array. Null has no members.
func (s stream) each(opening, closing jsontext.Kind, next func() error) error {
	token, err := s.ReadToken()
	if err != nil || token.Kind() == 'n' {
		return err
	}
	if token.Kind() != opening {
		return fmt.Errorf("%w: expected %q", errShape, opening.String())
	}
	for s.PeekKind() != closing {
		if err := next(); err != nil {
			return err
		}
	}
	_, err = s.ReadToken()
	return err
}

// syntaxError returns what is wrong with a stream's text, or nil if err is about something else.
func syntaxError(err error) error {
	if inToken, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return inToken.Err // The outer error names the keys around the fault, and a key can be a secret.
	}
	if inValue, ok := errors.AsType[*jsonv1.SyntaxError](err); ok {
		return inValue
	}
	return nil
}

// mistypedMember reports whether err is about a member of the wrong type, and returns its path, which may be empty.
func mistypedMember(err error) (path string, mistyped bool) {
	if member, ok := errors.AsType[*jsonv1.UnmarshalTypeError](err); ok {
		return member.Field, true
	}
	if member, ok := errors.AsType[*jsonv2.SemanticError](err); ok {
		return strings.Join(slices.Collect(member.JSONPointer.Tokens()), "."), true
	}
	// terraform-json decodes the configuration by itself.
	if member, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return member.Field, true
	}
	return "", false
}

func appendEach[T any](s stream, list *[]*T) error {
	return s.array(func() error {
		element := new(T)
		if err := s.decode(element); err != nil {
			return err
		}
		*list = append(*list, element)
		return nil
	})
}

// appendChanges is appendEach for resource changes, which are most of a plan. Decoded JSON takes many times the
// memory of its text. So it keeps only the marks that are set, and stores a value once if it is equal before and
// after.
func appendChanges(s stream, list *[]*tfjson.ResourceChange) error {
	return s.array(func() error {
		var entry changeEntry
		if err := s.decodeOnce(&entry); err != nil {
			return err
		}
		rc := entry.ResourceChange
		if c := entry.Change; c != nil {
			after, _ := share(c.Before, c.After)
			rc.Change = &tfjson.Change{
				Actions: c.Actions, Before: c.Before, After: after, AfterUnknown: c.AfterUnknown.all,
				BeforeSensitive: c.BeforeSensitive.set, AfterSensitive: c.AfterSensitive.set,
				Importing: c.Importing, ReplacePaths: c.ReplacePaths,
			}
		}
		*list = append(*list, &rc)
		return nil
	})
}

// setMarks returns marks without the branches in which none is set.
func setMarks(marks any) any {
	if !anyMark(marks) {
		return nil
	}
	switch marks := marks.(type) {
	case *jsonObject:
		kept := map[string]any{}
		for key, member := range marks.members {
			if set := setMarks(member); set != nil {
				kept[key] = set
			}
		}
		return objectOf(kept)
	case []any:
		return convertEach(marks, setMarks)
	}
	return marks
}

// changeEntry is a tfjson.ResourceChange with the members of its change that we use.
type changeEntry struct {
	tfjson.ResourceChange
	Change *struct {
		Actions         tfjson.Actions    `json:"actions"`
		Before          any               `json:"before"`
		After           any               `json:"after"`
		AfterUnknown    markTree          `json:"after_unknown"`
		BeforeSensitive markTree          `json:"before_sensitive"`
		AfterSensitive  markTree          `json:"after_sensitive"`
		Importing       *tfjson.Importing `json:"importing"`
		ReplacePaths    []any             `json:"replace_paths"`
	} `json:"change"`
}
