package hub

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/executor/agent/protocol"
)

const (
	// largestStatus bounds a Hello and a Status.
	largestStatus = 256 << 10
	// smallBody is the size up to which a result does not count as an upload.
	smallBody = 1 << 20
	// uploadTime is how long an agent on a slow line may take to send a result.
	uploadTime = 30 * time.Minute
)

// routes are the hub's under one configuration.
type routes struct {
	*Hub
	cfg       *config.Server
	bot       Bot
	transport http.RoundTripper
	// wrongTokens keeps a flood of them out of the log.
	wrongTokens rate.Sometimes
}

// exchange is one request of an agent whose token was right.
type exchange struct {
	http.ResponseWriter
	*http.Request
	agent string
}

// table has the routes under protocol.Prefix.
func (r *routes) table() map[string]func(exchange) {
	return map[string]func(exchange){
		"POST /check":                           r.check,
		"POST /sessions":                        r.connect,
		"PUT /sessions/{session}":               r.inSession(r.update),
		"DELETE /sessions/{session}":            r.inSession(disconnect),
		"GET /sessions/{session}/calls":         r.inSession(r.poll),
		"POST /sessions/{session}/calls/{call}": r.inSession(post),
		"GET /needed-archives":                  r.inTurn(r.neededArchives),
		"GET /code/{source}/info/refs":          r.withCode(r.relayGit),
		"POST /code/{source}/git-upload-pack":   r.withCode(r.relayGit),
		"GET /code/{source}/lfs/{oid}/{size}":   r.withCode(r.relayLFS),
	}
}

func (r *routes) handler() http.Handler {
	r.wrongTokens = rate.Sometimes{First: 5, Interval: time.Minute}
	mux := http.NewServeMux()
	for pattern, handle := range r.table() {
		method, path, _ := strings.Cut(pattern, " ")
		mux.HandleFunc(method+" "+protocol.Prefix+path, func(w http.ResponseWriter, request *http.Request) {
			x := exchange{ResponseWriter: w, Request: request, agent: r.agentOf(request)}
			if x.agent != "" {
				handle(x)
				return
			}
			r.wrongTokens.Do(
				func() { r.log.Warn("refused an agent with an unknown token", "from", request.RemoteAddr) },
			)
			x.fail(
				http.StatusUnauthorized,
				errors.New("no agent has this token: give the one under `agents` in the server's file. "+
					"If you did, run `planwarden status` on the server, which may be unable to read its copy"),
			)
		})
	}
	return mux
}

// agentOf returns the name of the agent whose token a request has, or "".
func (r *routes) agentOf(request *http.Request) (name string) {
	given := sha256.Sum256([]byte(request.Header.Get("Authorization")))
	for candidate, access := range r.cfg.Agents {
		right := sha256.Sum256([]byte("Bearer " + access.Token))
		if subtle.ConstantTimeCompare(given[:], right[:]) == 1 && access.Token != "" {
			name = candidate
		}
	}
	return name
}

func (x exchange) answer(status int, body any) {
	x.ResponseWriter.Header().Set("Content-Type", "application/json")
	x.ResponseWriter.Header().Set("Cache-Control", "no-store")
	x.WriteHeader(status)
	_ = json.NewEncoder(x.ResponseWriter).Encode(body) // An agent that has gone asks again.
}

func (x exchange) fail(status int, err error) { x.answer(status, protocol.Problem{Error: err.Error()}) }

// read decodes a body of at most limit bytes. It has answered if it returns an error.
func (x exchange) read(limit int64, into any) error {
	body, err := io.ReadAll(http.MaxBytesReader(x.ResponseWriter, x.Body, limit))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		err = fmt.Errorf("%w of %d KB", errTooLarge, limit>>10)
	}
	if err == nil {
		err = countElements(body)
	}
	if err == nil {
		err = json.Unmarshal(body, into)
	}
	if errors.Is(err, errTooLarge) {
		x.fail(http.StatusRequestEntityTooLarge, err)
	} else if err != nil {
		x.fail(http.StatusBadRequest, fmt.Errorf("the body cannot be read: %w", err))
	}
	return err
}

var errTooLarge = errors.New("the agent's answer is over the server's limit")

// hello reads a Hello. It has answered unless ok is true.
func (r *routes) hello(x exchange) (hello protocol.Hello, ok bool) {
	if !r.allowsNews(x) {
		return hello, false
	}
	// The rest of another protocol's Hello may have any form.
	var sent struct {
		protocol.Hello
		Status json.RawMessage `json:"status"`
	}
	if x.read(largestStatus, &sent) != nil {
		return hello, false
	}
	if sent.Protocol == protocol.Number && json.Unmarshal(sent.Status, &sent.Hello.Status) != nil {
		x.fail(http.StatusBadRequest, errors.New("the status cannot be read"))
		return hello, false
	}
	return sent.Hello, true
}

// allowsNews keeps an agent from flooding the store and the log. It has answered if it returns false.
func (r *routes) allowsNews(x exchange) bool {
	allowed := r.quotaOf(x.agent).news.Allow()
	if !allowed {
		x.fail(http.StatusTooManyRequests, errors.New("the agents with this token connect too often"))
	}
	return allowed
}

func (r *routes) refuse(x exchange, why error) {
	r.log.Warn("refused an agent", "agent", x.agent, "error", why)
	x.fail(http.StatusConflict, why)
}

func (r *routes) welcome(agent string) protocol.Welcome {
	welcome := protocol.Welcome{Agent: agent, Version: r.version, LeaseMillis: r.cfg.Lease.Milliseconds()}
	welcome.Checks = map[string][]config.Check{}
	for _, repo := range r.cfg.Repos {
		if repo.Agent == agent {
			welcome.Matches = append(welcome.Matches, repo.Match)
			welcome.Checks[repo.Match] = append(welcome.Checks[repo.Match], repo.Checks...)
		}
	}
	return welcome
}

func (r *routes) check(x exchange) {
	hello, ok := r.hello(x)
	if !ok {
		return
	}
	if err := r.admit(x.agent, &hello); err != nil {
		r.refuse(x, err)
		return
	}
	x.answer(http.StatusOK, r.welcome(x.agent))
}

func (r *routes) connect(x exchange) {
	hello, ok := r.hello(x)
	if !ok {
		return
	}
	s, err := r.open(x.agent, hello)
	if err != nil {
		r.refuse(x, err)
		return
	}
	if err := r.bot.AgentsChanged(x.Context()); err != nil {
		s.close("the store cannot take note of it")
		x.fail(http.StatusServiceUnavailable, errUnavailable)
		return
	}
	welcome := r.welcome(x.agent)
	welcome.Session = s.id
	x.answer(http.StatusOK, welcome)
}

// errUnavailable names no cause, which is the operator's to know.
var errUnavailable = errors.New("the server cannot reach its store or its forge just now")

// inSession finds a request's session. With Redis, that may be on another replica, which the next try can reach.
func (r *routes) inSession(handle func(exchange, *session)) func(exchange) {
	return func(x exchange) {
		switch s := r.find(x.agent, x.PathValue("session")); {
		case s != nil:
			handle(x, s)
		case r.cfg.RedisURL == "":
			x.fail(http.StatusGone, errors.New("the session has ended"))
		default:
			x.ResponseWriter.Header().Set("Connection", "close")
			x.fail(http.StatusMisdirectedRequest, errors.New("the session has ended, or is on another instance"))
		}
	}
}

func (r *routes) update(x exchange, s *session) {
	var status executor.Status
	if !r.allowsNews(x) || x.read(largestStatus, &status) != nil {
		return
	}
	if err := verifyStatus(&status); err != nil {
		x.fail(http.StatusConflict, err)
		return
	}
	s.setStatus(status)
	if r.bot.AgentsChanged(x.Context()) != nil {
		x.fail(http.StatusServiceUnavailable, errUnavailable)
		return
	}
	x.answer(http.StatusOK, protocol.None{})
}

func disconnect(x exchange, s *session) {
	s.close("it has said goodbye")
	x.answer(http.StatusOK, protocol.None{})
}

func (r *routes) poll(x exchange, s *session) {
	after, _ := strconv.ParseInt(x.URL.Query().Get("after"), 10, 64) // Without one, it gets all.
	calls := s.poll(x.Context(), after)
	// A reload may have revoked the token meanwhile, and the calls may hold the secrets that it has brought.
	if r.config.Load().Agents[x.agent].Token != r.cfg.Agents[x.agent].Token {
		calls = []protocol.Call{}
	}
	x.answer(http.StatusOK, calls)
}

// post takes a call's result or, with ?callback=NAME, one of its callbacks.
func post(x exchange, s *session) {
	id, _ := strconv.ParseInt(x.PathValue("call"), 10, 64) // No call has the ID 0.
	p := s.awaited(id)
	if p == nil {
		x.answer(http.StatusOK, callIsOver)
		return
	}
	if !p.reading.TryLock() {
		x.fail(http.StatusTooManyRequests, errors.New("an earlier body for this call is still being read"))
		return
	}
	defer p.reading.Unlock()
	if x.ContentLength < 0 || x.ContentLength > smallBody {
		uploads := s.hub.quotaOf(s.agent).uploads
		select {
		case uploads <- struct{}{}:
			defer func() { <-uploads }()
		case <-p.over:
			x.answer(http.StatusOK, callIsOver)
			return
		}
	}
	// If this fails, the usual deadline holds.
	_ = http.NewResponseController(x.ResponseWriter).SetReadDeadline(time.Now().Add(uploadTime))
	var result protocol.Result
	switch err := x.read(p.limit, &result); {
	case errors.Is(err, errTooLarge):
		p.deliver("", protocol.Result{Error: &protocol.Error{Message: err.Error(), Final: true}})
	case err == nil:
		x.answer(http.StatusOK, p.deliver(x.URL.Query().Get("callback"), result))
	}
}

// inTurn has a request wait while mostReads others of its agent are at work.
func (r *routes) inTurn(handle func(exchange)) func(exchange) {
	return func(x exchange) {
		reads := r.quotaOf(x.agent).reads
		select {
		case reads <- struct{}{}:
			defer func() { <-reads }()
			handle(x)
		case <-x.Context().Done():
		}
	}
}

func (r *routes) neededArchives(x exchange) {
	archives, err := r.bot.NeededArchivesOf(x.Context(), x.agent)
	if err != nil {
		r.log.Warn("cannot list the backups that an agent must keep", "agent", x.agent, "error", err)
		x.fail(http.StatusServiceUnavailable, errUnavailable)
		return
	}
	x.answer(http.StatusOK, append([]string{}, archives...))
}
