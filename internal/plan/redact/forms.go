package redact

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// minLineLength keeps a multi-line secret's "}" and "users:" from counting as secrets of their own.
const minLineLength = 8

var (
	commonplace = regexp.MustCompile(`^(?i:true|false|null|none|yes|no|on|off|-?\d{1,3}|\*+|.{0,2})$`)
	// Proxmox tokens read user@realm!name=secret.
	proxmoxToken = regexp.MustCompile(`^\S+@\S+![^\s=]+=(\S+)$`)
	htmlUnescape = strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&")
)

// parts returns a secret and the pieces of it that may be printed alone.
func parts(secret string) []string {
	trimmed := strings.TrimSpace(secret)
	if commonplace.MatchString(trimmed) {
		return nil
	}
	found := []string{trimmed}
	if strings.Contains(trimmed, "\n") {
		for line := range strings.Lines(trimmed) {
			if line = strings.TrimSpace(line); len(line) >= minLineLength {
				found = append(found, line)
			}
		}
	}
	if m := proxmoxToken.FindStringSubmatch(trimmed); m != nil {
		found = append(found, m[1])
	}
	for _, sp := range plainSecrets(trimmed) {
		found = append(found, trimmed[sp.start:sp.end])
	}
	return slices.DeleteFunc(found, commonplace.MatchString)
}

// encodings returns the forms in which programs may print s.
func encodings(s string) []string {
	// A document in a string in a document escapes its escapes.
	const nestings = 3
	query := url.QueryEscape(s)
	return slices.Concat(base64Forms(s), quotings(s, nestings),
		[]string{s, query, strings.ReplaceAll(query, "+", "%20"), url.PathEscape(s), url.User(s).String()})
}

// quotings returns the escaped forms that s can have inside quotes, for strings nested up to depth levels.
func quotings(s string, depth int) (forms []string) {
	if depth == 0 {
		return nil
	}
	inner := func(quoted string) string { return quoted[1 : len(quoted)-1] }
	asJSON, _ := json.Marshal(s) // a string always encodes
	once := []string{
		inner(string(asJSON)),
		htmlUnescape.Replace(inner(string(asJSON))),
		inner(strconv.Quote(s)),
		strings.ReplaceAll(s, "'", "''"),
	}
	slices.Sort(once)
	for _, form := range slices.Compact(once) {
		if form != s {
			forms = append(append(forms, form), quotings(form, depth-1)...)
		}
	}
	return forms
}

// base64Forms returns s in base64. For each of the three offsets that s can have inside a longer encoded text, it
// also returns the characters that depend only on s.
func base64Forms(s string) []string {
	var forms []string
	for _, encoding := range []*base64.Encoding{base64.StdEncoding, base64.URLEncoding} {
		whole := encoding.EncodeToString([]byte(s))
		forms = append(forms, whole, strings.TrimRight(whole, "="))
		for offset := range 3 {
			encoded := encoding.EncodeToString(append(make([]byte, offset), s...))
			if core := encoded[(offset*8+5)/6 : (offset+len(s))*8/6]; len(core) >= anywhereLength {
				forms = append(forms, core)
			}
		}
	}
	return forms
}
