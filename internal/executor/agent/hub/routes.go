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
	// maxStatusSize bounds a Hello and a Status.
	maxStatusSize = 256 << 10
	// smallBody is the size up to which a result does not count as an upload.
	smallBody = 1 << 20
	// uploadTime is how long an agent on a slow line may take to send a result.
	uploadTime = 30 * time.Minute
)

// routes are the hub's HTTP routes for one configuration.
type routes struct {
	*Hub
	cfg       *config.Server
	bot       Bot
	transport http.RoundTripper
	// wrongTokens limits how often a wrong token is logged.
	wrongTokens rate.Sometimes
}

// exchange is one HTTP request from an authenticated agent.
type exchange struct {
	http.ResponseWriter
	*http.Request
	agent string
}

// table returns the routes under protocol.Prefix.
func (r *routes) table() map[string]func(exchange) {
	return map[string]func(exchange){
		"POST /check":                           r.check,
		"POST /sessions":                        r.connect,
		"PUT /sessions/{session}":               r.inSession(r.update),
		"DELETE /sessions/{session}":            r.inSession(disconnect),
		"GET /sessions/{session}/calls":         r.inSession(r.poll),
		"POST /sessions/{session}/calls/{call}": r.inSession(post),
		"GET /needed-archives":                  r.limitReads(r.neededArchives),
		"GET /code/{source}/info/refs":          r.withCode(r.relayGit),
		"POST /code/{source}/git-upload-pack":   r.withCode(r.relayGit),
		"GET /code/{source}/lfs/{oid}/{size}":   r.withCode(r.relayLFS),
	}
}

var errUnknownToken = errors.New("no agent has this token: use the token under `agents` in the server's " +
	"configuration file. If you already do, run `planwarden status` on the server to check that it can read the token")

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
			r.wrongTokens.Do(func() {
				r.log.Warn("refused an agent with an unknown token", "from", request.RemoteAddr)
			})
			x.fail(http.StatusUnauthorized, errUnknownToken)
		})
	}
	return mux
}

// agentOf returns the name of the agent whose token is in an HTTP request, or "".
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
	_ = json.NewEncoder(x.ResponseWriter).Encode(body) // If this fails, the agent retries.
}

func (x exchange) fail(status int, err error) { x.answer(status, protocol.Problem{Error: err.Error()}) }

// read decodes a body of at most limit bytes. If it returns an error, it has already sent the response.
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

var errTooLarge = errors.New("the agent's result is over the server's limit")

// hello reads a Hello. If ok is false, it has already sent the response.
func (r *routes) hello(x exchange) (hello protocol.Hello, ok bool) {
	if !r.allowUpdate(x) {
		return hello, false
	}
	// In another protocol version, the status may have any shape.
	var sent struct {
		protocol.Hello
		Status json.RawMessage `json:"status"`
	}
	if x.read(maxStatusSize, &sent) != nil {
		return hello, false
	}
	if sent.Protocol == protocol.Number && json.Unmarshal(sent.Status, &sent.Hello.Status) != nil {
		x.fail(http.StatusBadRequest, errors.New("the status cannot be read"))
		return hello, false
	}
	return sent.Hello, true
}

// allowUpdate keeps an agent from flooding the store and the log. If it returns false, it has already sent the
// response.
func (r *routes) allowUpdate(x exchange) bool {
	allowed := r.quotaOf(x.agent).updates.Allow()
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
		s.close("the connection could not be recorded in the store")
		x.fail(http.StatusServiceUnavailable, errUnavailable)
		return
	}
	welcome := r.welcome(x.agent)
	welcome.Session = s.id
	x.answer(http.StatusOK, welcome)
}

// errUnavailable leaves out the cause, which only the server's operator should see.
var errUnavailable = errors.New("the server cannot reach its store or its Git host at the moment")

// inSession finds the session that the path names. With Redis, it may be on another instance, which a retry can
// reach.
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
	if !r.allowUpdate(x) || x.read(maxStatusSize, &status) != nil {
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
	s.close("the agent has closed the session")
	x.answer(http.StatusOK, protocol.None{})
}

func (r *routes) poll(x exchange, s *session) {
	after, _ := strconv.ParseInt(x.URL.Query().Get("after"), 10, 64) // The default, 0, returns all calls.
	calls := s.poll(x.Context(), after)
	// A reload may have revoked the token during the poll, and the calls may contain secrets from the new
	// configuration.
	if r.config.Load().Agents[x.agent].Token != r.cfg.Agents[x.agent].Token {
		calls = []protocol.Call{}
	}
	x.answer(http.StatusOK, calls)
}

// post receives a call's result or, with ?callback=NAME, one of its callbacks.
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
	// If this fails, the default deadline applies.
	_ = http.NewResponseController(x.ResponseWriter).SetReadDeadline(time.Now().Add(uploadTime))
	var result protocol.Result
	switch err := x.read(p.limit, &result); {
	case errors.Is(err, errTooLarge):
		p.deliver("", protocol.Result{Error: &protocol.Error{Message: err.Error(), Final: true}})
	case err == nil:
		x.answer(http.StatusOK, p.deliver(x.URL.Query().Get("callback"), result))
	}
}

// limitReads makes an HTTP request wait while maxReads others of the same agent are in progress.
func (r *routes) limitReads(handle func(exchange)) func(exchange) {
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
