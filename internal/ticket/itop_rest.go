package ticket

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/planwarden/planwarden/internal/config"
	"github.com/planwarden/planwarden/internal/support/cabundle"
	"github.com/planwarden/planwarden/internal/support/httpclient"
	"github.com/planwarden/planwarden/internal/support/markdown"
	"github.com/planwarden/planwarden/internal/support/retry"
	"github.com/planwarden/planwarden/internal/support/textfile"
)

const (
	callTimeout = 30 * time.Second
	// answerLimit leaves room for a long log, which iTop sends whole and in two forms.
	answerLimit  = 16 << 20
	messageLimit = 300
)

// Error codes of iTop's REST service. Codes above codeInvalid come from its database.
const (
	codeUnauthorized = 1
	codeInvalid      = 100
	codeDataTooLong  = 1406
)

// errSlowWrite is returned with a delay before the retry. An immediate retry would not find the write yet, and would
// repeat it.
var errSlowWrite = errors.New("iTop did not answer in time, and may still be processing the call")

// rest calls iTop's webservices/rest.php.
type rest struct {
	site   config.ITop
	client *http.Client
}

type operation struct {
	Operation string `json:"operation"`
	Class     string `json:"class"`
	// Key is a query in OQL, an id as a json.Number, or criteria.
	Key          any            `json:"key,omitempty"`
	Comment      string         `json:"comment,omitempty"`
	OutputFields string         `json:"output_fields"`
	Fields       map[string]any `json:"fields,omitzero"`
	Stimulus     string         `json:"stimulus,omitempty"`
	Relation     string         `json:"relation,omitempty"`
	Limit        int            `json:"limit,omitempty"`
}

type object struct {
	Class  string      `json:"class"`
	Key    json.Number `json:"key"`
	Fields struct {
		Ref        string  `json:"ref"`
		Priority   scalar  `json:"priority"`
		Org        scalar  `json:"org_id"`
		Status     string  `json:"operational_status"`
		Log        caseLog `json:"public_log"`
		PrivateLog caseLog `json:"private_log"`
		Contents   struct {
			Filename string `json:"filename"`
		} `json:"contents"`
		ParentChange scalar `json:"parent_change_id"`
		// State is the attribute "status", which changes and machines have.
		State string `json:"status"`

		changeFields
		historyFields
		accountFields
		itemFields
	} `json:"fields"`
}

type caseLog struct {
	Entries []struct {
		Message string `json:"message"`
	} `json:"entries"`
}

// criteria select objects by their attributes. Unlike OQL they need no quoting.
type criteria map[string]string

// literal quotes a text for OQL.
func literal(text string) string {
	return "'" + strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(text) + "'"
}

// noObject is a key that finds nothing. iTop still checks the class, the output fields and the right to read.
const noObject = json.Number("0")

// noLink is the value of a link that is empty.
const noLink = "0"

// scalar is a value that comes as a string or as a number.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if text := string(data); text != "null" {
		*s = scalar(strings.Trim(text, `"`))
	}
	return nil
}

// refusal is a response from iTop with an error code.
type refusal struct {
	code    int
	message string
	// remedy, unless empty, replaces the default remedy, which is written for incidents and reviews.
	remedy string
}

func (r *refusal) Error() string {
	remedy := "check itop.org, itop.incident and itop.request against the site's data model"
	if r.code == codeUnauthorized {
		remedy = "check the login under itop, " +
			"that the account has the profiles REST Services User and Support Agent, " +
			"that the site allows token logins if you use one, and that it is not read-only"
	} else if r.code != codeInvalid {
		remedy = "see log/error.log on the iTop server"
	}
	return fmt.Sprintf("code %d, %s: %s", r.code, r.message, cmp.Or(r.remedy, remedy))
}

// withRemedy sets the remedy of err if err is a refusal with this code. It returns err.
func withRemedy(err error, code int, remedy string) error {
	if refused, ok := errors.AsType[*refusal](err); ok && refused.code == code {
		refused.remedy = remedy
	}
	return err
}

// refusedFor reports whether iTop found a call invalid, in a message that contains subject.
// Only names can be searched for, because iTop translates its messages.
func refusedFor(err error, subject string) bool {
	refused, ok := errors.AsType[*refusal](err)
	return ok && refused.code == codeInvalid && strings.Contains(refused.message, subject)
}

// deniedReason returns iTop's message when it lacks a class or denies a permission, and otherwise "".
func deniedReason(err error) string {
	if refused, ok := errors.AsType[*refusal](err); ok && (refused.code == codeUnauthorized || retry.IsFinal(err)) {
		return cmp.Or(refused.message, "no reason given")
	}
	return ""
}

func newREST(site config.ITop, client *http.Client) rest {
	site.URL = strings.TrimRight(site.URL, "/")
	return rest{site: site, client: httpclient.WithoutRedirects(cabundle.Trusting(client, site.CACerts))}
}

// author is the comment under which our changes appear in an object's history.
const author = "planwarden"

func (r rest) get(ctx context.Context, class string, key any, output string) ([]object, error) {
	return r.call(ctx, operation{Operation: "core/get", Class: class, Key: key, OutputFields: output})
}

func (r rest) create(ctx context.Context, class string, fields map[string]any, output string) ([]object, error) {
	op := operation{Operation: "core/create", Class: class, Comment: author, Fields: fields, OutputFields: output}
	return r.call(ctx, op)
}

func (r rest) update(ctx context.Context, class, id string, fields map[string]any) error {
	_, err := r.call(ctx, operation{
		Operation: "core/update", Class: class, Key: json.Number(id), Comment: author,
		Fields: fields, OutputFields: "id",
	})
	return err
}

// call returns the objects of the answer, oldest first.
func (r rest) call(ctx context.Context, op operation) ([]object, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := r.request(ctx, op)
	if err != nil {
		return nil, retry.Final(err)
	}
	response, err := r.client.Do(request)
	if err == nil {
		defer func() { _ = response.Body.Close() }()
	}
	timedOut := errors.Is(err, context.DeadlineExceeded) ||
		err == nil && response.StatusCode == http.StatusGatewayTimeout
	isWrite := op.Fields != nil
	if isWrite && timedOut {
		return nil, retry.After(callTimeout, errSlowWrite)
	}
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, statusError(response)
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, answerLimit))
	if err != nil {
		return nil, fmt.Errorf("read the answer: %w", err)
	}
	return r.decode(body)
}

func (r rest) request(ctx context.Context, op operation) (*http.Request, error) {
	data, err := json.Marshal(op)
	if err != nil {
		return nil, err
	}
	form := url.Values{"version": {"1.3"}, "json_data": {string(data)}}
	header := http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}
	if r.site.Token != "" {
		header.Set("Auth-Token", r.site.Token)
	} else {
		form.Set("auth_user", r.site.User)
		form.Set("auth_pwd", r.site.Password)
	}
	address := r.site.URL + "/webservices/rest.php"
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(form.Encode()))
	if err != nil {
		return nil, err
	}
	request.Header = header
	return request, nil
}

func (r rest) decode(body []byte) ([]object, error) {
	var answer struct {
		Code    *int              `json:"code"`
		Message string            `json:"message"`
		Objects map[string]object `json:"objects"`
	}
	if err := json.Unmarshal(textfile.ToUTF8(body), &answer); err != nil || answer.Code == nil {
		return nil, errors.New("the answer is not from iTop's REST service: " +
			"check itop.url, and that there is no login page in front of iTop")
	}
	if code := *answer.Code; code != 0 {
		err := &refusal{code: code, message: r.quote(answer.Message)}
		// Read-only mode looks like a lack of rights, and a database error may be temporary.
		if code == codeUnauthorized || code > codeInvalid && code != codeDataTooLong {
			return nil, err
		}
		return nil, retry.Final(err)
	}
	return slices.SortedFunc(maps.Values(answer.Objects), func(a, b object) int {
		return cmp.Or(cmp.Compare(len(a.Key), len(b.Key)), cmp.Compare(a.Key, b.Key))
	}), nil
}

// quote turns iTop's message, which may contain a whole SQL statement, into one short line without credentials.
func (r rest) quote(message string) string {
	for _, secret := range []string{r.site.Password, r.site.Token} {
		if secret != "" {
			message = strings.ReplaceAll(message, secret, "(hidden)")
		}
	}
	return markdown.Cut(markdown.Line(strings.TrimPrefix(message, "Error: ")), messageLimit)
}

func statusError(response *http.Response) error {
	status := response.StatusCode
	wait := retry.HeaderWait(response.Header)
	switch {
	case status == http.StatusServiceUnavailable:
		return retry.After(wait, errors.New("HTTP 503: iTop is down, or in maintenance mode"))
	case retry.TemporaryStatus(status):
		return retry.After(wait, fmt.Errorf("HTTP %d %s", status, http.StatusText(status)))
	case status >= http.StatusMultipleChoices && status < http.StatusBadRequest:
		return fmt.Errorf("HTTP %d: the login is not sent after a redirect, "+
			"so set itop.url to the site's final address", status)
	default:
		// These come from a web server or a proxy before iTop, which can be fixed between retries.
		return fmt.Errorf("HTTP %d %s: check that itop.url is the site's "+
			"address and that this host may reach it", status, http.StatusText(status))
	}
}
