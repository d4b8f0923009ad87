package notify

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/cabundle"
	"github.com/planwarden/planwarden/internal/support/httpclient"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
)

const (
	sendTimeout = 20 * time.Second
	// answerLimit leaves room for the services that answer with the whole message.
	answerLimit = 64 << 10
	quoteLimit  = 200
	// minSecretLength is the length from which a part of a hook's address may be its key.
	minSecretLength = 6
	// maxWait limits the delay that a service can ask for, so that a wrong answer cannot silence a chat forever.
	maxWait = 24 * time.Hour
)

var errAddress = errors.New("the chat's url is not a web address")

// Sender is safe for use by many goroutines. Share one Sender, because it limits the rate for each chat.
type Sender struct {
	client *http.Client
	queues queues
}

// NewSender returns a sender that follows no redirect.
func NewSender(client *http.Client) *Sender {
	return &Sender{
		client: httpclient.WithoutRedirects(client),
		queues: queues{byDestination: map[string]*queue{}},
	}
}

// Send tries once, at the pace that the chat allows. It does not look at chat.On.
// Errors carry the advice of package retry, and never the URL or the token.
func (s *Sender) Send(ctx context.Context, chat config.Chat, message Message) error {
	service, known := services[chat.Kind]
	if !known {
		kinds := strings.Join(config.ChatKinds, ", ")
		return retry.Final(fmt.Errorf("%q is not a kind of chat: use one of %s", chat.Kind, kinds))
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
	q, err := s.queues.join(chat.Destination())
	if err != nil {
		return err
	}
	defer s.queues.leave(q)
	var state chatState
	select {
	case state = <-q.turn:
		defer func() { q.turn <- state }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := state.wait(ctx); err != nil {
		return err
	}
	answer, err := s.call(ctx, chat, request)
	state.pausedUntil = time.Now().Add(service.pause)
	if err != nil {
		return err
	}
	disable, err := service.check(chat, answer)
	state.retryAt = time.Now().Add(retry.Wait(err))
	if disable {
		state.disabled = err
	}
	return err
}

type answer struct {
	status int
	wait   time.Duration
	body   []byte
}

func (s *Sender) call(ctx context.Context, chat config.Chat, request *http.Request) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	response, err := cabundle.Trusting(s.client, chat.CACerts).Do(request.WithContext(ctx))
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return answer{}, withURL.Err // The URL may be a secret.
	}
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, answerLimit)) // the status decides
	return answer{status: response.StatusCode, wait: retry.HeaderWait(response.Header), body: body}, nil
}

// check returns the error that an answer stands for, and whether the chat must not be called again.
func (s service) check(chat config.Chat, a answer) (disable bool, err error) {
	switch {
	case a.status < http.StatusMultipleChoices && (s.accepted == nil || s.accepted(a.body)):
		return false, nil
	case a.status < http.StatusMultipleChoices:
		return false, retry.Final(fmt.Errorf("the answer is not from %s: "+
			"the chat's url leads to a web page or some other service, so correct it", chat.Kind))
	case a.status < http.StatusBadRequest:
		return false, retry.Final(fmt.Errorf("HTTP %d: redirects are not followed, "+
			"so set the chat's url to the final address", a.status))
	}
	why := s.explain(a.status, a.body)
	message := fmt.Sprintf("HTTP %d %q", a.status, quote(chat, a.body))
	if retry.TemporaryStatus(a.status) {
		wait := min(max(a.wait, why.wait), maxWait)
		return false, retry.After(wait, errors.New(message))
	}
	return why.disable, retry.Final(errors.New(message + ": " + why.remedy))
}

// quote makes one short line of a response, without the secrets that servers echo.
func quote(chat config.Chat, body []byte) string {
	text := string(body)
	for _, secret := range secretsOf(chat) {
		if secret != "" {
			text = strings.ReplaceAll(text, secret, "…")
		}
	}
	return markdown.Cut(strings.TrimSpace(markdown.Line(text)), quoteLimit)
}

// secretsOf returns a chat's secrets, and each part of its token and URL that is long enough to be a key.
func secretsOf(chat config.Chat) []string {
	secrets := []string{chat.Token, chat.Secret}
	compounds := []string{chat.Token}
	if address, err := url.Parse(chat.URL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, password)
		query, _ := url.QueryUnescape(address.RawQuery) // A server cannot echo a decoded form that does not exist.
		compounds = append(compounds, address.RequestURI(), address.Path, query)
	}
	isSeparator := func(r rune) bool { return strings.ContainsRune("/?&=:", r) }
	for part := range strings.FieldsFuncSeq(strings.Join(compounds, "/"), isSeparator) {
		if len(part) >= minSecretLength {
			secrets = append(secrets, part)
		}
	}
	return secrets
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

// decoded parses an answer as JSON. The fields that it cannot read stay zero.
func decoded[T any](answer []byte) (value T) {
	_ = json.Unmarshal(answer, &value) // a proxy's error page says nothing more than its status
	return value
}

func seconds(n float64) time.Duration {
	return time.Duration(min(n, maxWait.Seconds()) * float64(time.Second))
}

// notHTML accepts a hook's answer, but not the web page of a site that answers every URL.
func notHTML(answer []byte) bool { return !bytes.HasPrefix(bytes.TrimSpace(answer), []byte("<")) }

func explainHook(int, []byte) explanation {
	return explanation{remedy: "check the chat's url, and that its hook and channel still exist"}
}
