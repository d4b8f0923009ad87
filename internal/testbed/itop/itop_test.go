package itop

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

// recording is one call to a real iTop 3.3.
type recording struct {
	Request struct {
		Path    string
		Headers map[string]string
		Form    map[string]json.RawMessage
		Body    string
	}
	Status   int
	Response reply
}

type reply struct {
	Code    *int
	Objects map[string]object
}

// shortened is how a recording writes a long run of one character.
var shortened = regexp.MustCompile(`\pL{4}(\pL)\.\.\.\((\d+) characters\)`)

// follows names the call that was made before another.
var follows = map[string]string{
	"create_ci_link_twice": "create_ci_link", "update_public_log_text": "update_public_log_string",
}

// renumbered points the recordings at the first ticket.
var renumbered = regexp.MustCompile(`("ticket_id": )54|("key": )3\b`)

func TestAnswersAsRecorded(t *testing.T) {
	files, err := filepath.Glob("testdata/*.json")
	if err != nil || len(files) == 0 {
		t.Fatalf("no recordings: %v", err)
	}
	for _, file := range files {
		name := strings.TrimSuffix(filepath.Base(file), ".json")
		t.Run(name, func(t *testing.T) {
			s := New(t)
			if strings.HasPrefix(name, "get_") || strings.HasPrefix(name, "update_") ||
				strings.HasPrefix(name, "create_ci_") {
				replay(t, s, load(t, "testdata/create_incident_p2.json"))
			}
			if earlier := follows[name]; earlier != "" {
				replay(t, s, load(t, "testdata/"+earlier+".json"))
			}
			if strings.HasPrefix(name, "simple_") {
				s.UseSimpleModel()
			}
			s.SetMaintenance(name == "error_maintenance")
			s.SetReadOnly(name == "error_read_only")

			want := load(t, file)
			status, got := replay(t, s, want)
			if status != want.Status {
				t.Errorf("status %d, want %d", status, want.Status)
			}
			if diff := gocmp.Diff(unnumbered(want.Response), unnumbered(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func load(t *testing.T, file string) (r recording) {
	t.Helper()
	data, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	text := shortened.ReplaceAllStringFunc(string(data), func(run string) string {
		parts := shortened.FindStringSubmatch(run)
		count, _ := strconv.Atoi(parts[2])
		return strings.Repeat(parts[1], count)
	})
	if strings.Contains(file, "update_") || strings.Contains(file, "_ci_") {
		text = renumbered.ReplaceAllString(text, "${1}${2}1")
	}
	if err := json.Unmarshal([]byte(text), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func replay(t *testing.T, s *Server, r recording) (status int, got reply) {
	t.Helper()
	form := url.Values{}
	for name, raw := range r.Request.Form {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		form.Set(name, text)
	}
	body := strings.NewReader(cmp.Or(r.Request.Body, form.Encode()))
	request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+r.Request.Path, body)
	if err != nil {
		t.Fatal(err)
	}
	for name, value := range r.Request.Headers {
		request.Header.Set(name, value)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = response.Body.Close() }()
	if err := json.NewDecoder(response.Body).Decode(&got); err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, got
}

// unnumbered removes the ticket numbers from a reply, since they depend on earlier tickets. Of a log, it keeps only the
// messages.
func unnumbered(r reply) reply {
	objects := map[string]object{}
	for _, o := range r.Objects {
		delete(o.Fields, "id")
		for _, name := range []string{"ref", "ticket_ref"} {
			o.Fields[name] = strings.TrimRight(fmt.Sprint(o.Fields[name]), "0123456789")
		}
		keepMessages(o.Fields, "public_log")
		objects[o.Class] = object{Fields: o.Fields}
	}
	return reply{Code: r.Code, Objects: objects}
}

// keepMessages replaces a log, if the fields have it, with the messages of its entries.
func keepMessages(fields row, name string) {
	if log, ok := fields[name].(map[string]any); ok {
		var messages []any
		for _, entry := range log["entries"].([]any) {
			messages = append(messages, entry.(map[string]any)["message"])
		}
		fields[name] = messages
	}
}
