package config

import (
	"encoding"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// manual returns the text of each page, by its path from the repository's top.
func manual(t *testing.T) map[string]string {
	top, pages := os.DirFS("../.."), map[string]string{}
	for _, pattern := range []string{"*.md", "docs/*.md"} {
		names, _ := fs.Glob(top, pattern)
		for _, name := range names {
			text, err := fs.ReadFile(top, name)
			if err != nil {
				t.Fatal(err)
			}
			pages[name] = string(text)
		}
	}
	return pages
}

var (
	yamlBlock = regexp.MustCompile("(?ms)^( *)```yaml\n(.*?)^ *```")
	firstKey  = regexp.MustCompile(`(?m)^\w+`)
	// Those of GitLab CI, Helm and Prometheus have tests of their own, in deploy.
	foreignKeys = []string{"planwarden", "include", "image", "mode", "scrape_configs"}
)

func TestDocumentedExamplesLoad(t *testing.T) {
	loaded := 0
	for name, page := range manual(t) {
		for _, block := range yamlBlock.FindAllStringSubmatch(page, -1) {
			text := regexp.MustCompile("(?m)^"+block[1]).ReplaceAllString(block[2], "")
			var err error
			switch key := firstKey.FindString(text); {
			case slices.Contains(foreignKeys, key):
				continue
			case slices.Contains([]string{"roots", "rules", "ignore"}, key):
				_, err = ParseProject(ProjectFile, []byte(text))
			case key == "server":
				err = loadAgentExample(t, text)
			default:
				err = loadExample(t, text)
			}
			if loaded++; err != nil {
				t.Errorf("%s: %v\nin:\n%s", name, err, text)
			}
		}
	}
	if loaded < 30 {
		t.Errorf("only %d examples were found", loaded)
	}
}

// loadAgentExample loads an agent's file, with a token in each file that it names.
func loadAgentExample(t *testing.T, text string) error {
	dir := t.TempDir()
	files := map[string]string{"agent.yaml": text}
	for _, file := range regexp.MustCompile(`\$\{file:([\w.]+)\}`).FindAllStringSubmatch(text, -1) {
		files[file[1]] = "backup@pve!planwarden=" + strings.Repeat("0", 36)
	}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600); err != nil {
			return err
		}
	}
	_, err := LoadAgent(filepath.Join(dir, "agent.yaml"))
	return err
}

// loadExample loads a part of a server's file, with the variables, files and sections that it leaves to the reader.
func loadExample(t *testing.T, text string) error {
	for _, variable := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
		value := "backup@pve!planwarden=" + strings.Repeat("0", 36)
		if strings.HasSuffix(variable[1], "URL") {
			value = "https://example.com"
		} else if variable[1] == "TELEGRAM_TOKEN" {
			value = "123456:" + strings.Repeat("a", 35)
		}
		t.Setenv(variable[1], value)
	}
	for _, section := range []string{someForges, someRepos, "itop: {url: https://example.com, token: t, org: Acme}\n"} {
		if key, _, _ := strings.Cut(section, ":"); !strings.Contains("\n"+text, "\n"+key+":") {
			text += section
		}
	}
	// A file on the reader's host stands in the working directory.
	files := []string{"ops.pub", "web.tfvars", "chat.secret", "tofu-1.9.1", "legacy-tf"}
	text = regexp.MustCompile(`/(etc|opt|run|srv|usr)/[\w./-]*\w`).ReplaceAllStringFunc(text, func(path string) string {
		files = append(files, filepath.Base(path))
		return "./" + filepath.Base(path)
	})
	_, err := load(t, text, files...)
	return err
}

func TestEveryKeyIsDocumented(t *testing.T) {
	named := map[string]bool{}
	for _, page := range manual(t) {
		for _, key := range regexp.MustCompile("[`.](\\w+)|(\\w+):").FindAllStringSubmatch(page, -1) {
			named[key[1]+key[2]] = true
		}
	}
	var visit func(reflect.Type)
	visit = func(kind reflect.Type) {
		if reflect.PointerTo(kind).Implements(reflect.TypeFor[encoding.TextUnmarshaler]()) {
			return // It is written as one value, and has no keys.
		}
		switch kind.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			visit(kind.Elem())
		case reflect.Struct:
			for field := range kind.Fields() {
				if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "-" && field.IsExported() {
					if !named[key] {
						t.Errorf("no page names the key %s of %s", key, kind.Name())
					}
					visit(field.Type)
				}
			}
		}
	}
	visit(reflect.TypeFor[Server]())
	visit(reflect.TypeFor[Project]())
}

func TestLinksInTheManualLeadSomewhere(t *testing.T) {
	pages := manual(t)
	anchors := map[string]bool{}
	for name, page := range pages {
		for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
			words := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
			anchors[name+"#"+strings.ReplaceAll(words, " ", "-")] = true
		}
	}
	for name, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(#[^)]*)?\)`).FindAllStringSubmatch(page, -1) {
			target := name
			if link[1] != "" {
				target = path.Join(path.Dir(name), link[1])
			}
			if _, err := os.Stat("../../" + target); err != nil || link[2] != "" && !anchors[target+link[2]] {
				t.Errorf("%s links to %s%s, which does not exist", name, link[1], link[2])
			}
		}
	}
}
