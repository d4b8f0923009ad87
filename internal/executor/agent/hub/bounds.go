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

// This file bounds any value from an agent, whatever its type, so a field that is added later is bounded too.
// Free text stays as it is: comments, tickets, chat and pages escape it, as they do a repository's.

const (
	// mostElements counts those of all the lists in one body. Each takes some hundred bytes once it is decoded.
	mostElements = 500_000
	longestList  = 20_000
	longestText  = 32 << 10
	// longestLog is well over the end of a log that an honest agent sends.
	longestLog = 4 << 20
	// largestErrors bounds the text in one list of diagnostics.
	largestErrors = 512 << 10
)

// word is the form of an action, a status and the like, which renderers take for their own words.
var word = regexp.MustCompile(`^([A-Za-z][\w-]{0,39})?$`)

// forms are those of the other fields that are no free text, by type and name.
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
	elements, members, inText := 0, 0, false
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
		if elements > mostElements || members > 4*mostElements {
			return fmt.Errorf("%w of %d entries: %s", errTooLarge, mostElements, splitRoot)
		}
	}
	return nil
}

const splitRoot = "split the root, or plan a part of it with `/plan ROOT --target ADDRESS`"

// bound shortens the texts in what pointer points at, and refuses what no renderer expects.
func bound(pointer any) error {
	if err := boundValue(reflect.ValueOf(pointer).Elem(), "its answer"); err != nil {
		return invalid(err.Error())
	}
	return nil
}

// boundValue takes the name of the field that holds v, with that of its type: "Finding.Rule".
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
		// JSON can bring in a time that it cannot write out again.
		if _, err := moment.MarshalJSON(); err != nil {
			return errors.New("no valid time in " + field)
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
	text, form := v.String(), forms[field]
	if v.Type() != reflect.TypeFor[string]() {
		form = word
	}
	switch {
	case form != nil && !form.MatchString(text):
		return fmt.Errorf("%.40q for %s", withoutMarker(text), field)
	case field != "Log.Text":
		text = markdown.Cut(text, longestText)
	case len(text) > longestLog:
		return errors.New("a longer log than it keeps")
	}
	v.SetString(withoutMarker(text))
	return nil
}

// marker allows for a line break or a tab, which a renderer may turn into a space.
var marker = regexp.MustCompile(strings.Replace(regexp.QuoteMeta(forge.MarkerPrefix), " ", `\s+`, 1))

// withoutMarker breaks the marker by which we know our own comments, since a code block would keep it whole.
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
		return nil // What is sealed counts towards the size of the whole.
	case *[]plan.Diagnostic:
		*list = fewErrors(*list)
	case *[]string:
		if field == "Attribute.Lines" && len(*list) > longestList {
			*list = append((*list)[:longestList-1], "# The rest is left out.")
		}
	}
	if v.Len() > longestList {
		return fmt.Errorf("over %d entries in %s: %s", longestList, field, splitRoot)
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
	if v.Len() > longestList {
		return fmt.Errorf("over %d entries in %s: %s", longestList, field, splitRoot)
	}
	for _, key := range v.MapKeys() {
		// What is in a map cannot be changed in place.
		newKey, item := reflect.New(key.Type()).Elem(), reflect.New(v.Type().Elem()).Elem()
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

// fewErrors keeps the first diagnostics, and counts the rest. To refuse them would hide how an apply has ended.
func fewErrors(all []plan.Diagnostic) []plan.Diagnostic {
	size := 0
	for i, d := range all {
		for _, text := range []string{d.Summary, d.Detail, d.Address, d.File} {
			size += 16 + min(len(text), longestText)
		}
		if size > largestErrors {
			rest := plan.Diagnostic{Summary: fmt.Sprintf("%d more are left out", len(all)-i)}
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
