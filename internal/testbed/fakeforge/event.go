package fakeforge

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"
)

// NoCommit is how forges write the commit of a branch that does not exist.
const NoCommit = "0000000000000000000000000000000000000000"

// EventKind is what happened.
type EventKind int

// The kinds of event. All but Pushed are about a request.
const (
	Pushed EventKind = iota
	Opened
	HeadMoved
	DraftToggled
	Retargeted
	Labelled
	// Approved is any review, including one that requests changes.
	Approved
	Unapproved
	// Ended is a merge or a close. The request's State says which.
	Ended
	Reopened
	Commented
	CommentEdited
	CommentDeleted
)

// Event is something that a user did.
type Event struct {
	Kind     EventKind
	Actor    *User
	Request  *Request
	Comment  *Comment
	Approval *Approval
	Branch   string
	// Before and After are the commits of Pushed and HeadMoved, or "" for none.
	// For CommentEdited, Before is the old text, and for Retargeted the old target.
	Before, After string
}

// Delivery is a webhook call, not yet signed.
type Delivery struct {
	// Event is the name by which a hook subscribes to it.
	Event  string
	Header http.Header
	Body   Object
}

// Hook is a webhook.
type Hook struct {
	ID          int64
	URL, Secret string
	// SigningToken exists only on GitLab.
	SigningToken string
	// Events is nil if the hook subscribes to all events.
	Events []string
	Paused bool
}

// Sends reports whether the hook subscribes to an event.
func (h *Hook) Sends(event string) bool { return h.Events == nil || slices.Contains(h.Events, event) }

// Hook finds a webhook by id, or returns nil.
func (r *Repo) Hook(id int64) *Hook { return Find(r.Hooks, func(h *Hook) bool { return h.ID == id }) }

// Both forges give a receiver ten seconds.
var deliveryClient = &http.Client{
	Timeout:       10 * time.Second,
	Transport:     &http.Transport{DisableKeepAlives: true},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

// emit passes an event to the flavor, and sends the webhook request that the flavor returns.
func (r *Repo) emit(event Event) {
	if event.Request != nil {
		event.Request.Updated = r.Server.Now()
	}
	if delivery := r.Flavor.Announce(event); delivery != nil {
		r.Deliver(delivery)
	}
}

// Deliver sends a webhook request to each hook that subscribes to it. Requests go out in the background, in order.
func (r *Repo) Deliver(delivery *Delivery) {
	for _, hook := range append(slices.Clip(r.Hooks), r.Server.SiteHook.Load()) {
		if hook != nil && !hook.Paused && hook.Sends(delivery.Event) {
			r.send(hook, delivery)
		}
	}
}

func (r *Repo) send(hook *Hook, delivery *Delivery) {
	body, err := json.Marshal(delivery.Body)
	if err != nil {
		panic(err) // An Object holds only what JSON can show.
	}
	header := delivery.Header.Clone()
	header.Set("Content-Type", "application/json")
	r.Flavor.Sign(header, hook, body)
	twice := r.Server.deliversTwice() || r.faults.deliversTwice()
	url := hook.URL
	previous := r.idle
	done := make(chan struct{})
	r.idle = done
	r.Server.deliveries.Go(func() {
		defer close(done)
		if previous != nil {
			<-previous
		}
		r.Server.deliver(url, header, body)
		if twice {
			r.Server.deliver(url, header, body)
		}
	})
}

// deliver tries only once, because neither forge retries a failed webhook request.
func (s *Server) deliver(url string, header http.Header, body []byte) {
	request, err := http.NewRequestWithContext(s.running, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return
	}
	request.Header = header.Clone()
	if response, err := deliveryClient.Do(request); err == nil {
		_ = response.Body.Close()
	}
}

// UUID returns a random ID in the format that forges use for webhook requests.
func UUID() string {
	var b [16]byte
	_, _ = rand.Read(b[:]) // It never fails.
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
