package testbed

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

var codeBlock = regexp.MustCompile("(?ms)^```\\w*\n(.*?)^```$")

// Documented returns the first code block that contains text in a Markdown page. page is relative to the top of the
// repository.
func Documented(t testing.TB, page, text string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(Top(), page))
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range codeBlock.FindAllStringSubmatch(string(data), -1) {
		if strings.Contains(match[1], text) {
			return match[1]
		}
	}
	t.Fatalf("%s has no block of code with %q", page, text)
	return ""
}
