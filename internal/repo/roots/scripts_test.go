package roots

import (
	"strings"
	"testing"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/hclfile"
)

func TestAScriptThatACommandNamesTouchesTheRoot(t *testing.T) {
	root := files{
		"a/m.tf": `
resource "terraform_data" "x" {
  provisioner "local-exec" {
    command = "sh ${path.module}/run.sh ${self.id} && ansible-playbook -e @../v.yml '../site.yml'"
  }
}
data "external" "y" { program = ["sh", "-c", "../bin/list.sh --all"] }`,
		"a/run.sh": "", "v.yml": "", "site.yml": "", "bin/list.sh": "", "bin/other.sh": "",
	}.root(t, "a", config.Root{})
	for name, want := range map[string]bool{
		"a/run.sh": true, "v.yml": true, "site.yml": true, "bin/list.sh": true, "bin/other.sh": false,
	} {
		if root.Reads(name) != want {
			t.Errorf("Reads(%q) = %t", name, !want)
		}
	}
}

func TestABackendInAFileThatIsTooLarge(t *testing.T) {
	padding := strings.Repeat(" ", hclfile.MaxSize)
	nested := strings.Repeat("[", hclfile.MaxNesting) + strings.Repeat("]", hclfile.MaxNesting)
	found := files{
		"hidden/m.tf": padding + s3, "json/m.tf.json": padding + `{"terraform": {"backend": {"s3": {}}}}`,
		"apart/m.tf": padding, "apart/backend.tf": s3, "typo/m.tf": s3 + "{",
		"deep/m.tf.json": `{"terraform": {"backend": {"s3": {}}}, "locals": {"a": ` + nested + "}}",
	}.discover(t, "")
	declined := map[string]bool{"hidden": true, "json": true, "deep": true, "apart": false, "typo": false}
	for name, want := range declined {
		if got := found[name].Declined; strings.Contains(got, "a file of its own") != want {
			t.Errorf("%s: %q", name, got)
		}
	}
}
