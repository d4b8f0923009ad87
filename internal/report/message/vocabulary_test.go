package message

import (
	"go/scanner"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/forge"
)

// The strings are read from the source, so that the test also covers the texts that no other test renders.
func TestNoTextHasItsOwnWordForAMergeRequest(t *testing.T) {
	ownWord := regexp.MustCompile(`(?i)\b(requests?|MRs?|PRs?)\b`)
	allowed := map[string]bool{
		`"requests"`:            true, // a part of a dashboard URL
		`"` + genericNoun + `"`: true, // only as a whole string, for the constant itself
	}
	for _, dir := range []string{".", "..", "../../notify", "../../../rules", "../../executor/planner"} {
		files, err := filepath.Glob(filepath.Join(dir, "*.go"))
		if err != nil || len(files) == 0 {
			t.Fatalf("no source files in %s: %v", dir, err)
		}
		for _, file := range files {
			if strings.HasSuffix(file, "_test.go") {
				continue
			}
			for _, text := range stringLiterals(t, file) {
				if ownWord.MatchString(strings.ReplaceAll(text, `\n`, " ")) && !allowed[text] {
					t.Errorf("%s: use Dialect.Noun in %s", file, text)
				}
			}
		}
	}
}

func TestHelpUsesTheGitHostsWord(t *testing.T) {
	text := help(config.Repo{}, forge.Dialect{Noun: "pull request"})
	if strings.Contains(text, genericNoun) {
		t.Errorf("the help for pull requests says %q:\n%s", genericNoun, text)
	}
}

// stringLiterals returns the strings of a Go file, with their quotes.
func stringLiterals(t *testing.T, file string) (literals []string) {
	t.Helper()
	source, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	var s scanner.Scanner
	s.Init(token.NewFileSet().AddFile(file, -1, len(source)), source, nil, 0)
	for {
		_, kind, literal := s.Scan()
		if kind == token.EOF {
			return literals
		}
		if kind == token.STRING {
			literals = append(literals, literal)
		}
	}
}
