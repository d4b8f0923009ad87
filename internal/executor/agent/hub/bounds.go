package hub

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/forge"
	"github.com/planwarden/planwarden/internal/plan"
	"github.com/planwarden/planwarden/internal/support/markdown"
)

// This file limits the size of every value from an agent by reflection, so new fields are limited too. Free text is
// not escaped here: comments, tickets, chat and pages escape it, as they do text from a repository.

const (
	// maxElements limits the elements of all the lists in one body. Each takes a few hundred bytes once decoded.
	maxElements   = 500_000
	maxListLength = 20_000
	maxTextSize   = 32 << 10
	// maxLogSize is well above the size of the log tail that an honest agent sends.
	maxLogSize = 4 << 20
	// maxErrorsSize bounds the text in one list of diagnostics.
	maxErrorsSize = 512 << 10
)

// word is the pattern of an action, a status and similar values, which renderers print without escaping.
var word = regexp.MustCompile(`^([A-Za-z][\w-]{0,39})?$`)

// forms holds the patterns of the other fields that are not free text, by type and field name.
var forms = map[string]*regexp.Regexp{
	"Attribute.Lines":  regexp.MustCompile(`^[-+! #]`),
	"Attribute.Syntax": word,
	"Claim.What":       word,
	"Finding.Rule":     regexp.MustCompile(`^([A-Za-z0-9][\w.:-]{0,99})?$`),
	"Hook.When":        word,
	"HookProfile.When": word,
	"Plan.Digest":      regexp.MustCompile(`^[\w:-]{0,200}$`),
}

// countElements refuses JSON that would take far more memory than its own size.
func countElements(body []byte) error {
	var open []byte
	var elements, members int
	var inText bool
	for i := 0; i < len(body); i++ {
		switch c := body[i]; {
		case c == '"':
			inText = !inText
		case inText && c == '\\':
			i++
		case inText:
		case c == '[' || c == '{':
			open = append(open, c)
			elements++
		case len(open) == 0:
		case c == ']' || c == '}':
			open = open[:len(open)-1]
		case c == ',' && open[len(open)-1] == '{':
			members++
		case c == ',' && body[i-1] != '}':
			elements++ // An object was counted at its start.
		}
		if elements > maxElements || members > 4*maxElements {
			return fmt.Errorf("%w of %d entries: %s", errTooLarge, maxElements, splitRoot)
		}
	}
	return nil
}

const splitRoot = "split the root module, or plan a part of it with `/plan ROOT --target ADDRESS`"

// bound truncates the strings in the value behind pointer, and refuses values that no renderer expects.
func bound(pointer any) error {
	if err := boundValue(reflect.ValueOf(pointer).Elem(), "its result"); err != nil {
		return invalid(err.Error())
	}
	return nil
}

// boundValue is bound for one value. field names the field that holds v, with its type: "Finding.Rule".
func boundValue(v reflect.Value, field string) error {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return boundValue(v.Elem(), field)
		}
	case reflect.String:
		return boundText(v, field)
	case reflect.Slice:
		return boundList(v, field)
	case reflect.Map:
		return boundMap(v, field)
	case reflect.Struct:
		return boundStruct(v, field)
	default: // A number or a boolean can have any value.
	}
	return nil
}

func boundStruct(v reflect.Value, field string) error {
	if moment, ok := reflect.TypeAssert[time.Time](v); ok {
		// encoding/json can decode a time that it cannot encode again.
		if _, err := moment.MarshalJSON(); err != nil {
			return errors.New("an invalid time in " + field)
		}
		return nil
	}
	for member, value := range v.Fields() {
		if !member.IsExported() {
			continue
		}
		if err := boundValue(value, v.Type().Name()+"."+member.Name); err != nil {
			return err
		}
	}
	return nil
}

func boundText(v reflect.Value, field string) error {
	text := v.String()
	form := forms[field]
	if v.Type() != reflect.TypeFor[string]() {
		form = word
	}
	switch {
	case form != nil && !form.MatchString(text):
		return fmt.Errorf("%.40q for %s", withoutMarker(text), field)
	case field != "Log.Text":
		text = markdown.Cut(text, maxTextSize)
	case len(text) > maxLogSize:
		return errors.New("a log that is over the size limit")
	}
	v.SetString(withoutMarker(text))
	return nil
}

// marker allows for a line break or a tab, which a renderer may turn into a space.
var marker = regexp.MustCompile(strings.Replace(regexp.QuoteMeta(forge.MarkerPrefix), " ", `\s+`, 1))

// withoutMarker breaks up the marker that identifies planwarden's comments, since a code block would preserve it.
func withoutMarker(text string) string {
	if !strings.Contains(text, "<") {
		return text
	}
	if cleaned := markdown.Clean(text); marker.MatchString(cleaned) {
		return marker.ReplaceAllString(cleaned, strings.Replace(forge.MarkerPrefix, " ", " \u200b", 1))
	}
	return text
}

func boundList(v reflect.Value, field string) error {
	switch list := v.Addr().Interface().(type) {
	case *[]byte:
		return nil // Encrypted data is limited only by the size of the whole body.
	case *[]plan.Diagnostic:
		*list = truncateErrors(*list)
	case *[]string:
		if field == "Attribute.Lines" && len(*list) > maxListLength {
			*list = append((*list)[:maxListLength-1], "# The rest is left out.")
		}
	}
	if v.Len() > maxListLength {
		return fmt.Errorf("over %d entries in %s: %s", maxListLength, field, splitRoot)
	}
	for i := range v.Len() {
		item := v.Index(i)
		if item.Kind() == reflect.Pointer && item.IsNil() {
			return errors.New("an empty entry in " + field)
		}
		if err := boundValue(item, field); err != nil {
			return err
		}
	}
	return nil
}

func boundMap(v reflect.Value, field string) error {
	if v.Len() > maxListLength {
		return fmt.Errorf("over %d entries in %s: %s", maxListLength, field, splitRoot)
	}
	for _, key := range v.MapKeys() {
		// Map entries cannot be changed in place.
		newKey := reflect.New(key.Type()).Elem()
		item := reflect.New(v.Type().Elem()).Elem()
		newKey.Set(key)
		item.Set(v.MapIndex(key))
		if err := errors.Join(boundValue(newKey, field), boundValue(item, field)); err != nil {
			return err
		}
		v.SetMapIndex(key, reflect.Value{})
		v.SetMapIndex(newKey, item)
	}
	return nil
}

// truncateErrors keeps the first diagnostics, and counts the rest. Refusing them would hide how an apply ended.
func truncateErrors(all []plan.Diagnostic) []plan.Diagnostic {
	size := 0
	for i, d := range all {
		for _, text := range []string{d.Summary, d.Detail, d.Address, d.File} {
			size += 16 + min(len(text), maxTextSize)
		}
		if size > maxErrorsSize {
			rest := plan.Diagnostic{Summary: fmt.Sprintf("%d more errors are left out", len(all)-i)}
			return append(slices.Clone(all[:i]), rest)
		}
	}
	return all
}

// fits refuses a value that would take more than limit bytes in the store.
func fits(value any, limit int, what string) error {
	data, err := json.Marshal(value)
	if err != nil || len(data) > limit {
		return invalid(fmt.Sprintf("over %d KB for %s", limit>>10, what))
	}
	return nil
}
