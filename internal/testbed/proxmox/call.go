package proxmox

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
)

// call is a request from a known token. Its handler runs under the server's lock.
type call struct {
	*http.Request
	user   string
	grants Grants
}

type handler func(call) (any, *failure)

type row = map[string]any

// readParameters fills r.Form from the query, and from a body that is a form or a JSON object.
func readParameters(r *http.Request) {
	_ = r.ParseForm() // A parameter that cannot be read counts as missing.
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		return
	}
	var object map[string]any
	decoder := json.NewDecoder(r.Body)
	decoder.UseNumber()
	_ = decoder.Decode(&object)
	for name, value := range object {
		r.Form.Set(name, fmt.Sprint(value))
	}
}

// parameters returns the call's parameters, without those named.
func (c call) parameters(except ...string) map[string]string {
	parameters := map[string]string{}
	for name, values := range c.Form {
		parameters[name] = strings.Join(values, ",")
	}
	for _, name := range except {
		delete(parameters, name)
	}
	return parameters
}

func (c call) flag(name string) bool { return isTrue(c.FormValue(name)) }

func (c call) node() string { return c.PathValue("node") }

// aboutContainer reports whether the call's path is below /lxc.
func (c call) aboutContainer() bool { return strings.Contains(c.Pattern, "/lxc") }

func isTrue(text string) bool { return text == "1" || text == "true" || text == "on" || text == "yes" }

// bit is a boolean as Proxmox writes it.
func bit(set bool) int {
	if set {
		return 1
	}
	return 0
}

// atoi returns 0 if text is not a number. No guest has that VMID.
func atoi(text string) int {
	n, _ := strconv.Atoi(text)
	return n
}

// splitList splits at commas, semicolons and spaces, as Proxmox does.
func splitList(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return strings.ContainsRune(",; ", r) })
}

// A node gives this answer when it cannot reach another node.
const (
	statusNoRoute = 595
	noRoute       = "No route to host"
)

// failure is an error response. With status 0, the connection is dropped instead.
type failure struct {
	status int
	reason string
	errors map[string]string
}

func serverError(format string, args ...any) *failure {
	return &failure{status: http.StatusInternalServerError, reason: fmt.Sprintf(format, args...)}
}

func forbidden(detail string) *failure {
	return &failure{status: http.StatusForbidden, reason: "Permission check failed (" + detail + ")"}
}

func badParameter(name, text string) *failure {
	return &failure{
		status: http.StatusBadRequest,
		reason: "Parameter verification failed.",
		errors: map[string]string{name: text},
	}
}

func notImplemented(c call) (any, *failure) {
	reason := fmt.Sprintf("Method '%s %s' not implemented", c.Method, strings.TrimPrefix(c.URL.Path, apiRoot))
	return nil, &failure{status: http.StatusNotImplemented, reason: reason}
}

// write hijacks the connection to put the reason in the status line, which net/http cannot do otherwise.
func (f *failure) write(w http.ResponseWriter) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		panic(err)
	}
	defer func() { _ = conn.Close() }()
	if f.status == 0 {
		return
	}
	answer := row{"data": nil, "message": f.reason + "\n"}
	if f.errors != nil {
		answer["errors"] = f.errors
	}
	body, _ := json.Marshal(answer) // Strings always encode.
	const response = "HTTP/1.1 %d %s\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"
	_, _ = fmt.Fprintf(conn, response, f.status, f.reason, len(body), body)
}
