package hclfile

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hashicorp/hcl/v2"
)

// What these tests expect of names and encodings is what `tofu validate` and `terraform validate` do.

func TestLoadOrder(t *testing.T) {
	fsys := fstest.MapFS{}
	for name := range strings.FieldsSeq(`#a.tf .hidden.tf a.tf a.tf.json a.tofu b.tf b.tofu/x c.tf.json c.tofu.json
		d.tf~ e.json f.tfvars override.tf override.x.tf x.y_override.tf.json z.tf`) {
		fsys[name] = &fstest.MapFile{}
	}
	for dialect, want := range map[Dialect]string{
		OpenTofu:  "#a.tf a.tf.json a.tofu b.tf c.tofu.json override.x.tf z.tf",
		Terraform: "#a.tf a.tf a.tf.json b.tf c.tf.json override.x.tf z.tf",
	} {
		primary, overrides := LoadOrder(List(fsys, "."), dialect)
		if strings.Join(primary, " ") != want || strings.Join(overrides, " ") != "override.tf x.y_override.tf.json" {
			t.Errorf("dialect %d loads %q, and then %q", dialect, primary, overrides)
		}
	}
}

func TestAutoLoaded(t *testing.T) {
	got := AutoLoaded([]string{
		"r/a.auto.tfvars.json", "r/b.auto.tfvars", "r/my-terraform.tfvars", "r/terraform.tfvars",
		"r/terraform.tfvars.json",
	})
	want := []string{"r/terraform.tfvars", "r/terraform.tfvars.json", "r/a.auto.tfvars.json", "r/b.auto.tfvars"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestLocalSource(t *testing.T) {
	for source, want := range map[string]bool{"./m": true, `..\m`: true, "..": false, "a/b/c": false, "/m": false} {
		if dir, isLocal := LocalSource(source); isLocal != want || strings.Contains(dir, `\`) {
			t.Errorf("%s gives %s, %t", source, dir, isLocal)
		}
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	for _, tt := range []struct {
		about, name, text string
		accepted          bool
	}{
		{"a byte-order mark and CRLF", "a.tf", "\ufeffa = 1\r\nb = 2\r\n", true},
		{"Latin-1 in a comment", "a.tf", "# \xe9\na = 1\n", true},
		{"UTF-16", "a.tf", "\xff\xfea\x00=\x001\x00", false},
		{"JSON with CRLF", "a.tf.json", "{\r\n\"a\": 1\r\n}\r\n", true},
		{"JSON with a byte-order mark", "a.tf.json", "\ufeff{\"a\": 1}", false},
	} {
		attributes, _ := Body(tt.name, []byte(tt.text)).JustAttributes()
		if (attributes["a"] != nil) != tt.accepted {
			t.Errorf("%s: got %v", tt.about, attributes)
		}
	}
}

func TestTextPastALimitIsNotParsed(t *testing.T) {
	for about, expr := range map[string]string{
		"brackets":                   strings.Repeat("(", 2*MaxNesting),
		"brackets closed in strings": strings.Repeat(`[")]",`, 2*MaxNesting),
		"a chain of sums":            strings.Repeat("1+", 2*MaxNesting) + "1",
		"a long number":              strings.Repeat("9", maxDigits+1),
		"a large file":               "1" + strings.Repeat(" ", MaxSize),
	} {
		if _, err := Parse("", []byte("a = "+expr), Thorough); !errors.Is(err, ErrLimit) {
			t.Errorf("%s: %v", about, err)
		}
		if ParseTemplate("", []byte("${"+expr+"}"), hcl.InitialPos, Thorough) != nil {
			t.Errorf("%s: parsed as a template", about)
		}
	}
	if _, err := Parse("", []byte("# "+strings.Repeat("a ", int(Quick))), Quick); !errors.Is(err, ErrLimit) {
		t.Errorf("many tokens: %v", err)
	}
}

func TestJSONNesting(t *testing.T) {
	nested := func(open string, n int) string { return strings.Repeat(open, n) + "1" + strings.Repeat("]", n) }
	for text, want := range map[string]bool{
		nested("[", MaxNesting):         true,
		nested("[", MaxNesting+1):       false,
		nested(`["\"]",`, MaxNesting+1): false,
		`"` + nested("[", 5000) + `"`:   true,
	} {
		if got := ParseJSON("", []byte(text)) != nil; got != want {
			t.Errorf("%.20s, of %d bytes: parsed is %t", text, len(text), got)
		}
	}
}

func TestLiteralsAreNotComputed(t *testing.T) {
	for expr, want := range map[string]string{
		`"a$${b}"`: "a${b}", "1.5": "1.5", "true": "true", "null": "", "1 + 1": "", `"a${var.b}"`: "", `["a"]`: "",
	} {
		body, err := Parse("", []byte("b { a = "+expr+" }"), Quick)
		if err != nil {
			t.Fatal(err)
		}
		if got := Argument(Blocks(body, "b")[0], "a"); got != want {
			t.Errorf("%s gives %q", expr, got)
		}
	}
}
