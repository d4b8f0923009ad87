package e2e

import (
	"fmt"
	"net/http"
	"regexp"
	"testing"

	"github.com/planwarden/planwarden/internal/testbed"
)

func TestASecretInAnAddressIsShownNowhereAndCanBeNamed(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	w := quietWorld(t, setup{roots: []string{"web"}, embedded: true, repo: "env: {TF_VAR_key: CANARY-key}"})
	w.service.configure(w.config() + "admin_token: " + dashboardToken + "\n")
	w.service.start()
	code := func(image, script string) testbed.Files {
		return testbed.Files{"web/main.tf": fmt.Sprintf(`variable "key" {}
resource "terraform_data" "vm" {
  for_each         = toset([var.key])
  triggers_replace = %q
  provisioner "local-exec" { command = %q }
}
`, image, script)}
	}
	w.deploy(code("a", "true"))
	r := w.open(code("b", "exit 1"))
	reply := r.reply(r.say(testbed.Operator, r.confirm()), "I-000001")
	alias := regexp.MustCompile(`terraform_data\.vm\["hidden-\w+"\]`).FindString(reply)
	w.heard("The apply failed")
	r.summary("is tainted in the state")
	r.outcome(r.say(testbed.Operator, "/untaint "+alias+" --root web"), "is no longer tainted")

	wantNone(t, fmt.Sprint(w.repo.Comments(r.number), w.itop.Tickets(), w.chat.Messages(), w.service.log()),
		"CANARY-key")
	for _, path := range []string{"/", "/api/v1/status", "/api/v1/runs", "/api/v1/audit"} {
		status, page := w.service.call(http.MethodGet, path,
			http.Header{"Authorization": {"Bearer " + dashboardToken}}, nil)
		if status != http.StatusOK {
			t.Errorf("%s answers %d", path, status)
		}
		wantNone(t, page, "CANARY-key")
	}
}
