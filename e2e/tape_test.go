package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/planwarden/planwarden/internal/support/hashing"
	"github.com/planwarden/planwarden/internal/testbed"
	"github.com/planwarden/planwarden/internal/testbed/proxmox"
)

var recordTapes = flag.Bool("record", false, "write the tapes in testdata from the real providers")

// tape is what OpenTofu and a real provider did in one story.
//
// A take is replayed only in the situation in which it was recorded: the same code, the same resources
// in the state and the same guests. So a restore that leaves anything else behind gets no "No changes".
type tape map[string]take

// opening is the key of the take that has the state and the guests with which a story begins.
const opening = "opening"

// take is one plan or one apply.
type take struct {
	Plan json.RawMessage `json:"plan,omitempty"`
	// Log is an apply's output. State and Guests are what it left.
	Log    string                `json:"log,omitempty"`
	State  json.RawMessage       `json:"state,omitempty"`
	Guests map[int]proxmox.Guest `json:"guests,omitempty"`
}

// Both scripts take the curl command that reaches the test. The recorder also takes the real engine.
const (
	recorderScript = `#!/bin/sh
for last; do case $last in -out=*) out=${last#-out=};; esac; done
case $1 in plan|apply) ;; *) exec %[2]s "$@";; esac
key=$(cat main.tf providers.tf variables.tf | %[1]s/key/$1 --data-binary @-)
if [ $1 = plan ]; then
	%[2]s "$@" || exit
	%[2]s show -json "$out" | %[1]s/plan/$key --data-binary @-
else
	log=$(%[2]s "$@"); status=$?
	printf '%%s\n' "$log" | %[1]s/apply/$key --data-binary @-
	printf '%%s\n' "$log"; exit $status
fi
`
	playerScript = `#!/bin/sh
for last; do case $last in -out=*) out=${last#-out=};; esac; done
key() { cat main.tf providers.tf variables.tf | %[1]s/key/$1 --data-binary @-; }
case "$1 $2" in
--version*) echo "OpenTofu v1.11.5";;
init*) echo '{"backend":{"type":"http","config":{"address":"http://state"}}}' >"$TF_DATA_DIR/terraform.tfstate";;
plan*) %[1]s/plan/$(key plan) >"$out";;
show*) cat "$last";;
apply*)
	log=$(%[1]s/apply/$(key apply)) || exit
	printf '%%s\n' "$log"
	case $log in *'"@level":"error"'*) exit 1;; esac;;
untaint*) ;; # That is how planwarden asks whether the state is locked.
"state pull") %[1]s/pull/;;
"state push") %[1]s/push/ --data-binary "@$last";;
*) echo "no tape has tofu $*" >&2; exit 1;;
esac
`
)

func (l *lab) tapeFile() string {
	return filepath.Join("testdata", "TestWithProviders", l.tape+".json")
}

// useEngine has the service run a script in place of OpenTofu. The script calls handle with a verb, a key and a body.
func (l *lab) useEngine(script string, handle func(verb, key string, body []byte) ([]byte, error)) {
	var mu sync.Mutex
	l.playerURL = serveScripts(l.t, func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		body, err := io.ReadAll(r.Body)
		verb, key, _ := strings.Cut(r.URL.Path[1:], "/")
		switch {
		case err != nil:
		case verb == "key":
			body = []byte(key + "-" + l.situation(body))
		default:
			body, err = handle(verb, key, body)
		}
		if err != nil {
			l.t.Log(err)
			w.WriteHeader(http.StatusConflict)
		}
		_, _ = w.Write(body)
	})
	file := filepath.Join(l.t.TempDir(), "tofu")
	tofu := testbed.Tool(l.t, "tofu")
	must(l.t, os.WriteFile(file, fmt.Appendf(nil, script, curl+l.playerURL, tofu), 0o700))
	l.setup.top += fmt.Sprintf("engines: [{name: tofu, path: %s}]\nsandbox: {read: [%q]}\n", file, tofu)
}

// situation is a digest of all that a plan or an apply depends on.
func (l *lab) situation(code []byte) string {
	var state struct{ Resources []map[string]any }
	_ = json.Unmarshal(l.states.State(labRoot), &state) // One that cannot be read fits no take.
	// The engine sorts the instances of a state that is pushed.
	key := func(instance any) string { return fmt.Sprint(instance.(map[string]any)["index_key"]) }
	for _, resource := range state.Resources {
		instances, _ := resource["instances"].([]any)
		slices.SortFunc(instances, func(a, b any) int { return strings.Compare(key(a), key(b)) })
	}
	facts, _ := json.Marshal([]any{state, l.guests()})
	return hashing.Sum(string(code), string(facts))[:12]
}

// guests returns those of the lab's guests that exist.
func (l *lab) guests() map[int]proxmox.Guest {
	guests := map[int]proxmox.Guest{}
	for _, vmid := range l.vmids {
		if g, exists := l.pve.Guest(vmid); exists {
			guests[vmid] = g
		}
	}
	return guests
}

// recordEngine writes the story's tape, if the story passes.
func (l *lab) recordEngine() {
	takes := tape{opening: {State: l.states.State(labRoot), Guests: l.guests()}}
	l.t.Cleanup(func() {
		if !l.t.Failed() {
			must(l.t, os.MkdirAll(filepath.Dir(l.tapeFile()), 0o755))
			must(l.t, os.WriteFile(l.tapeFile(), takes.lines(l.t), 0o644))
		}
	})
	l.useEngine(recorderScript, func(verb, key string, output []byte) ([]byte, error) {
		if verb == "plan" {
			takes[key] = take{Plan: output}
		} else {
			takes[key] = take{Log: string(output), State: l.states.State(labRoot), Guests: l.guests()}
		}
		return nil, nil
	})
}

// lines returns the tape as JSON, with one take a line.
func (takes tape) lines(t testing.TB) []byte {
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(takes)) {
		text, err := json.Marshal(takes[key])
		must(t, err)
		lines = append(lines, fmt.Sprintf("%q: %s", key, text))
	}
	return []byte("{\n" + strings.Join(lines, ",\n") + "\n}\n")
}

// replayEngine has the story's tape stand in for the engine and the provider.
func (l *lab) replayEngine() {
	var takes tape
	text, err := os.ReadFile(l.tapeFile())
	must(l.t, err)
	must(l.t, json.Unmarshal(text, &takes))
	l.setGuests(takes[opening].Guests)
	must(l.t, l.pushState(takes[opening].State))
	l.useEngine(playerScript, func(verb, key string, body []byte) ([]byte, error) {
		take, found := takes[key]
		switch {
		case verb == "pull":
			return l.states.State(labRoot), nil
		case verb == "push":
			return nil, l.pushState(body)
		case !found:
			return nil, fmt.Errorf("%s has no %s. If the story or the fake has changed, run `make record-providers`.\n"+
				"The guests: %+v\nThe state: %s", l.tapeFile(), key, l.guests(), l.states.State(labRoot))
		case verb == "plan":
			return take.Plan, nil
		}
		l.setGuests(take.Guests)
		return []byte(take.Log), l.pushState(take.State)
	})
}

// setGuests destroys and creates guests, until they are those that an apply left.
func (l *lab) setGuests(wanted map[int]proxmox.Guest) {
	for _, vmid := range l.vmids {
		l.pve.Remove(vmid)
		if g, exists := wanted[vmid]; exists {
			l.pve.Put(g)
		}
	}
}

// pushState refuses what `tofu state push` refuses: another lineage, or a serial that has not risen.
func (l *lab) pushState(state []byte) error {
	var old, pushed struct {
		Lineage string
		Serial  int
	}
	_ = json.Unmarshal(l.states.State(labRoot), &old) // At first there is none.
	if err := json.Unmarshal(state, &pushed); err != nil {
		return err
	}
	if old.Lineage != "" && (pushed.Lineage != old.Lineage || pushed.Serial <= old.Serial) {
		return fmt.Errorf("cannot push the state %+v over %+v", pushed, old)
	}
	// The backend is behind the wire, and the engine tries a write three times.
	for range 3 {
		answer := httptest.NewRecorder()
		post := httptest.NewRequestWithContext(l.t.Context(), http.MethodPost, "/"+labRoot, bytes.NewReader(state))
		l.wire.before(l, l.states)(answer, post)
		if answer.Code == http.StatusOK {
			return nil
		}
	}
	return errors.New("the backend does not take the state")
}
