package plan

import "github.com/go-json-experiment/json/jsontext"

// These functions find the tokens in JSON that is known to be valid.

// nextToken skips blanks, commas and colons.
func nextToken(text []byte) []byte {
	for text[0] == ',' || text[0] == ':' || text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

func startsWith(text []byte, prefix string) bool {
	return len(text) >= len(prefix) && string(text[:len(prefix)]) == prefix
}

// stringLength returns the length of the string that opens text, with its quotes.
func stringLength(text []byte) int {
	i := 1
	for text[i] != '"' {
		if text[i] == '\\' {
			i++
		}
		i++
	}
	return i + 1
}

// elementsLeft counts the remaining elements of a list. text must start with one of its elements.
func elementsLeft(text []byte) int {
	count := 1
	for i, depth := 0, 0; depth >= 0; i++ {
		switch text[i] {
		case '"':
			i += stringLength(text[i:]) - 1
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth == 0 {
				count++
			}
		}
	}
	return count
}

func unquote(quoted []byte) string {
	// In a valid string the only error is half a surrogate pair. It becomes U+FFFD, as in encoding/json.
	text, _ := jsontext.AppendUnquote(nil, quoted)
	return string(text)
}

// numberLength returns the length of the number that opens text.
func numberLength(text []byte) (n int) {
	for n < len(text) && inNumber(text[n]) {
		n++
	}
	return n
}

func inNumber(c byte) bool {
	return '0' <= c && c <= '9' || c == '.' || c == '-' || c == '+' || c == 'e' || c == 'E'
}
