package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"io"
	"strings"
	"unicode/utf8"
)

const (
	// minEncoded is the base64 of "token=" and a short value.
	minEncoded = 16
	// maxInflation and maxLayers limit the work on untrusted text.
	maxInflation = 32
	maxLayers    = 2
)

// encodedSecrets finds the runs of base64, gzipped or not, whose text holds a
// secret. Cloud-init data is often encoded in this way. The whole run is hidden.
func (r *Redactor) encodedSecrets(s string, layers int) (spans []span) {
	for start := 0; layers > 0 && start+minEncoded <= len(s); start++ {
		end := start
		for end < len(s) && (alphanumeric(s[end]) || s[end] == '+' || s[end] == '/') {
			end++
		}
		if end-start >= minEncoded && len(r.spansWithin(decodedText(s[start:end]), layers-1)) > 0 {
			spans = append(spans, span{start, len(s) - len(strings.TrimLeft(s[end:], "="))})
		}
		start = end
	}
	return spans
}

// decodedText returns "" for anything but text.
func decodedText(encoded string) string {
	data, err := base64.RawStdEncoding.DecodeString(encoded)
	if err != nil {
		return ""
	}
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if unzipped, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
			// After an error, the part that could be read is still searched.
			data, _ = io.ReadAll(io.LimitReader(unzipped, maxInflation*int64(len(data))))
			return string(data)
		}
	}
	if !utf8.Valid(data) {
		return ""
	}
	return string(data)
}

// foldedSecrets finds the secrets that YAML has wrapped at a space onto the next line.
func (r *Redactor) foldedSecrets(s string) []span {
	if !r.spaced || !strings.Contains(s, "\n ") {
		return nil
	}
	// origin has, for each byte of unfolded, its place in s.
	unfolded, origin := make([]byte, 0, len(s)), make([]int, 0, len(s))
	for i := 0; i < len(s); i++ {
		unfolded, origin = append(unfolded, s[i]), append(origin, i)
		if s[i] == '\n' {
			unfolded[len(unfolded)-1] = ' '
			i = len(s) - len(strings.TrimLeft(s[i+1:], " ")) - 1
		}
	}
	spans := r.find(string(unfolded))
	for i, sp := range spans {
		spans[i] = span{origin[sp.start], origin[sp.end-1] + 1}
	}
	return spans
}
