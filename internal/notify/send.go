package notify

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	sendTimeout = 20 * time.Second
	// answerLimit leaves room for the services that answer with the whole message.
	answerLimit = 64 << 10
	quoteLimit  = 200
	// shortestSecret is the length from which a part of a hook's address may be its key.
	shortestSecret = 6
	// longestWait keeps an absurd answer from silencing a chat for good.
	longestWait = 24 * time.Hour
	// A message that waits for its turn keeps its caller from other work, such as
	// a ticket. So few may wait, for one chat and in all, and the rest come again.
	// Half of the places are kept for chats with no line, which silent ones then cannot crowd out.
	mostPerChat, mostInAll = 4, 24
	crowdedWait            = 3 * time.Second
)

var (
	errAddress = errors.New("the chat's url is not a web address")
	errCrowded = retry.After(crowdedWait, errors.New("earlier messages are still waiting for their turn"))
)

// Sender is safe for use by many goroutines. Share one, since it sets the pace.
type Sender struct {
	client *http.Client

	mu sync.Mutex
	// lines are by destination. waiting counts the messages in all of them.
	lines   map[string]*line
	waiting int
}

// line is the messages that are being sent to one chat, or wait to be.
type line struct {
	waiting int
	// turns holds the turn while nobody is sending.
	turns chan turn
}

// turn is the right to send to a chat, and what the last sender learned.
type turn struct {
	// next is when our own pace allows a message, and asked is when the service does.
	next, asked time.Time
	// gone is the refusal after which the chat is not called again.
	gone error
}

// NewSender returns a sender that follows no redirect, which would turn a POST into an empty GET.
func NewSender(client *http.Client) *Sender {
	direct := *cmp.Or(client, http.DefaultClient)
	direct.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Sender{client: &direct, lines: map[string]*line{}}
}

// Send tries once, at the pace that the chat allows. It does not look at chat.On.
// Errors carry the advice of package retry, and never the URL or the token.
func (s *Sender) Send(ctx context.Context, chat config.Chat, message Message) error {
	service, known := services[chat.Kind]
	if !known {
		return retry.Final(fmt.Errorf("%q is no kind of chat: use one of %s", chat.Kind, strings.Join(config.ChatKinds, ", ")))
	}
	if err := s.send(ctx, service, chat, message); err != nil {
		return fmt.Errorf("send to %s: %w", chat.Kind, err)
	}
	return nil
}

func (s *Sender) send(ctx context.Context, service service, chat config.Chat, message Message) error {
	request, err := service.request(chat, message)
	if err != nil {
		return retry.Final(err)
	}
	turns, leave := s.join(chat)
	if turns == nil {
		return errCrowded
	}
	defer leave()
	var mine turn
	select {
	case mine = <-turns:
		defer func() { turns <- mine }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := mine.await(ctx); err != nil {
		return err
	}
	answer, err := s.call(ctx, request)
	mine.next = time.Now().Add(service.pause)
	if err != nil {
		return err
	}
	gone, err := service.judge(chat, answer)
	if mine.asked = time.Now().Add(retry.Wait(err)); gone {
		mine.gone = err
	}
	return err
}

// join takes a place in a chat's line. It returns nil when there is none.
func (s *Sender) join(chat config.Chat) (turns chan turn, leave func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.lines[chat.Destination()]
	if l == nil {
		l = &line{turns: make(chan turn, 1)}
		l.turns <- turn{}
		s.lines[chat.Destination()] = l
	}
	if l.waiting == mostPerChat || s.waiting == mostInAll || l.waiting > 0 && s.waiting >= mostInAll/2 {
		return nil, nil
	}
	l.waiting, s.waiting = l.waiting+1, s.waiting+1
	return l.turns, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		l.waiting, s.waiting = l.waiting-1, s.waiting-1
	}
}

// await sits out our own pause. A service's may be long, so that is left to the caller.
func (t turn) await(ctx context.Context) error {
	if t.gone != nil {
		return t.gone
	}
	if t.asked.After(t.next) && time.Until(t.asked) > 0 {
		return retry.After(time.Until(t.asked), errors.New("the chat has asked for a pause"))
	}
	if !retry.Sleep(ctx, time.Until(t.next)) {
		return ctx.Err()
	}
	return nil
}

type answer struct {
	status int
	wait   time.Duration
	body   []byte
}

func (s *Sender) call(ctx context.Context, request *http.Request) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	response, err := s.client.Do(request.WithContext(ctx))
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, withURL.Err
	} else if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, answerLimit)) // the status decides
	return answer{status: response.StatusCode, wait: retry.HeaderWait(response.Header), body: body}, nil
}

func (s service) judge(chat config.Chat, a answer) (gone bool, err error) {
	switch {
	case a.status < http.StatusMultipleChoices && (s.accepted == nil || s.accepted(a.body)):
		return false, nil
	case a.status < http.StatusMultipleChoices:
		return false, retry.Final(fmt.Errorf("the answer is not that of %s: the chat's url leads to a web page or some other service, so correct it", chat.Kind))
	case a.status < http.StatusBadRequest:
		return false, retry.Final(fmt.Errorf("HTTP %d: redirects are not followed, so set the chat's url to the final address", a.status))
	}
	trouble, said := s.explain(a.status, a.body), fmt.Sprintf("HTTP %d %q", a.status, quote(chat, a.body))
	if a.status >= http.StatusInternalServerError || a.status == http.StatusTooManyRequests || a.status == http.StatusRequestTimeout {
		return false, retry.After(min(max(a.wait, trouble.wait), longestWait), errors.New(said))
	}
	return trouble.gone, retry.Final(errors.New(said + ": " + trouble.remedy))
}

// quote makes one short line of an answer, without the secrets that servers echo.
func quote(chat config.Chat, answer []byte) string {
	whole := []string{chat.Token, chat.Secret}
	pieces := chat.Token
	if address, err := url.Parse(chat.URL); err == nil {
		password, _ := address.User.Password()
		query, _ := url.QueryUnescape(address.RawQuery) // what can't be decoded is not echoed so
		whole, pieces = append(whole, password), strings.Join([]string{pieces, address.RequestURI(), address.Path, query}, "/")
	}
	parts := strings.FieldsFunc(pieces, func(r rune) bool { return strings.ContainsRune("/?&=:", r) })
	text := string(answer)
	for _, secret := range append(whole, slices.DeleteFunc(parts, func(part string) bool { return len(part) < shortestSecret })...) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return markdown.Cut(strings.TrimSpace(markdown.Line(text)), quoteLimit)
}

// newRequest sends payload as JSON. It leaves < and & as they are, since limits count bytes.
func newRequest[T any](method, address string, payload T) (*http.Request, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(payload); err != nil {
		return nil, fmt.Errorf("encode the message: %w", err)
	}
	return rawRequest(method, address, bytes.TrimSpace(body.Bytes()))
}

func rawRequest(method, address string, body []byte) (*http.Request, error) {
	request, err := http.NewRequest(method, address, bytes.NewReader(body))
	if err != nil {
		return nil, errAddress
	}
	request.Header = http.Header{"Content-Type": {"application/json"}, "User-Agent": {"planwarden"}}
	return request, nil
}

// decoded is the zero value, as far as an answer is not the JSON that was expected.
func decoded[T any](answer []byte) (value T) {
	_ = json.Unmarshal(answer, &value) // a proxy's error page says nothing more than its status
	return value
}

func seconds(n float64) time.Duration {
	return time.Duration(min(n, longestWait.Seconds()) * float64(time.Second))
}

// noPage accepts what a hook says, but not the page of a site that answers every address.
func noPage(answer []byte) bool { return !bytes.HasPrefix(bytes.TrimSpace(answer), []byte("<")) }

func explainHook(int, []byte) trouble {
	return trouble{remedy: "check the chat's url, and that its hook and channel still exist"}
}
