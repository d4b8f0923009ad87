package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/redis"
)

// startReplica starts a further instance, with a data_dir of its own.
func (w *world) startReplica(config string) *service {
	other := newService(w.t)
	other.configure(config)
	other.start()
	return other
}

// awaitReadiness waits until /readyz has a status and holds the words, and returns its text.
func (s *service) awaitReadiness(want int, words ...string) (body string) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("/readyz to answer %d with %q", want, words), func() bool {
		var status int
		status, body = s.call(http.MethodGet, "/readyz", nil, nil)
		return status == want && holds(body, words...)
	})
	return body
}

// deliverEdit sends GitLab's delivery for an edited comment, which leaves a record of its own.
func (r *request) deliverEdit(comment int64) (status int) {
	//nolint:misspell // GitLab spells it so.
	body := fmt.Sprintf(`{"object_kind":"note","project":{"path_with_namespace":%q},"merge_request":{"iid":%d},`+
		`"object_attributes":{"id":%d,"action":"update","noteable_type":"MergeRequest","note":"Looks good"}}`,
		r.repo.Path(), r.number, comment)
	status, _ = r.service.call(http.MethodPost, "/webhooks/gitlab", http.Header{"X-Gitlab-Token": {webhookSecret}},
		strings.NewReader(body))
	return status
}

// noComment is past the ID of any comment in a test.
const noComment = 1 << 40

// wantCleanApply fails unless a latched apply ran once, and nobody ever called it unknown.
func (r *request) wantCleanApply(command int64, l *latch) {
	r.t.Helper()
	r.outcome(command, "✅ Applied")
	r.status("apply", "success")
	r.heard("Applied")
	for _, message := range r.chat.Messages() {
		wantNone(r.t, message.Text, "unknown")
	}
	if l.runs() != 1 || len(r.itop.Tickets()) != 0 {
		r.t.Fatalf("the apply ran %d times, and has the tickets %v", l.runs(), r.itop.Tickets())
	}
}

func TestReplicasAgreeThroughAnOutageOfRedis(t *testing.T) {
	testbed.Costly(t)
	t.Parallel()
	l := newLatch(t)
	w := newWorld(t, setup{roots: []string{"web"}})
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()

	// The plan's replica is away, so that another must apply it.
	w.service.stop()
	other := w.startReplica(w.config())
	w.repo.SetWebhook(other.url("/webhooks/gitlab"), webhookSecret)
	command := r.say(testbed.Operator, "/apply")
	l.reached()
	w.service.start()
	w.listen()
	twice := r.say(testbed.Operator, "/apply")
	r.reply(twice, "waiting")

	// The engine ends while Redis is down, and that lasts longer than the lease.
	w.redis.Stop()
	pastLease := time.After(5 * time.Second)
	wantNone(t, w.service.awaitReadiness(http.StatusServiceUnavailable, "cannot be written", "connection refused"),
		w.redis.Password(), w.repo.Path())
	if status := r.deliverEdit(noComment); status != http.StatusServiceUnavailable {
		t.Fatalf("a delivery that cannot be stored got %d", status)
	}
	help := r.say(testbed.Operator, "/help")
	l.open()
	eventually(t, "the engine to end", func() bool { return len(w.live("web")) == 1 && !w.states.Locked("web") })
	<-pastLease
	w.redis.Restart()

	r.wantCleanApply(command, l)
	r.outcome(twice, "nothing to apply")
	r.reply(help, "/apply")
	w.service.awaitReadiness(http.StatusOK)
}

func TestSentinelFailoverInMidApply(t *testing.T) {
	t.Parallel()
	l, group := newLatch(t), redis.StartGroup(t, 3, 3*time.Second)
	w := quietWorld(t, setup{
		roots: []string{"web"}, embedded: true,
		top: fmt.Sprintf("redis_url: %q\nsecret_key: %s", group.URL(), secretKey),
	})
	w.service.start()
	other := w.startReplica(w.config())
	r := w.open(testbed.Files{"web/main.tf": vm("web01", "1", "a", l.script())})
	r.planned()
	command := r.say(testbed.Operator, "/apply")
	l.reached()

	group.Primary.Stop()
	help := r.say(testbed.Operator, "/help")
	r.reply(help, "/apply")
	r.reply(command, "Applying")
	l.open()
	r.wantCleanApply(command, l)
	w.wantLive("web", "web01=1")
	wantNone(t, w.service.log()+other.log(), group.Primary.Password(), group.Sentinels[0].Password())
}
