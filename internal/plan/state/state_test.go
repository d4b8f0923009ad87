package state

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
)

const earlier = `{"version": 4, "serial": 3, "lineage": "l", "resources": [
 {"mode": "data", "type": "vm", "name": "a", "instances": [{"attributes": {}}]},
 {"mode": "managed", "type": "vm", "name": "a", "provider": "old", "instances": [
  {"index_key": 0, "attributes": {"id": "zero"}},
  {"index_key": 1000000, "attributes": {"id": "lost", "bytes": 9007199254740993}, "private": "cA=="}]},
 {"module": "module.m[\"x\"]", "mode": "managed", "type": "vm", "name": "b", "provider": "old", "instances": [
  {"index_key": "a\"${b}", "attributes": {"id": "gone"}}]}]}`

const present = `{"version": 4, "serial": 8, "lineage": "l", "outputs": {"o": {"value": 1}}, "resources": [
 {"mode": "managed", "type": "vm", "name": "a", "provider": "new", "instances": [
  {"index_key": 0, "attributes": {"id": "changed"}},
  {"index_key": 1000000, "deposed": "abcd1234", "attributes": {"id": "deposed"}},
  {"index_key": 1000000, "status": "tainted", "attributes": {"id": "half-made"}}]},
 {"mode": "managed", "type": "vm", "name": "moved", "instances": [{"attributes": {"id": "replacement"}}]}]}`

const merged = `{"version": 4, "serial": 9, "lineage": "l", "outputs": {"o": {"value": 1}}, "resources": [
 {"mode": "managed", "type": "vm", "name": "a", "provider": "new", "instances": [
  {"index_key": 0, "attributes": {"id": "changed"}},
  {"index_key": 1000000, "deposed": "abcd1234", "attributes": {"id": "deposed"}},
  {"index_key": 1000000, "attributes": {"id": "lost", "bytes": 9007199254740993}, "private": "cA=="}]},
 {"module": "module.m[\"x\"]", "mode": "managed", "type": "vm", "name": "b", "provider": "old", "instances": [
  {"index_key": "a\"${b}", "attributes": {"id": "gone"}}]}]}`

func parse(t *testing.T, text string) *State {
	t.Helper()
	s, err := Parse([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func at(s *State, address string) *Instance {
	return s.Find(func(actual string) bool { return actual == address })
}

func decoded(t *testing.T, text string) (value any) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		t.Fatal(err)
	}
	return value
}

func TestInstancesAreMergedAndTheRestStays(t *testing.T) {
	from, into := parse(t, earlier), parse(t, present)
	const counted, keyed = "vm.a[1000000]", `module.m["x"].vm.b["a\"$${b}"]`
	var addresses []string
	for _, instance := range from.Instances() {
		addresses = append(addresses, instance.Address)
	}
	if want := []string{"vm.a[0]", counted, keyed}; !slices.Equal(addresses, want) {
		t.Fatalf("got %q, want %q", addresses, want)
	}
	if halfMade := at(into, counted); !halfMade.Tainted || halfMade.Equal(at(from, counted)) {
		t.Fatalf("found %+v", halfMade)
	}

	into.Remove(at(into, counted))
	into.Remove(at(into, "vm.moved"))
	into.Add(at(from, counted))
	into.Add(at(from, keyed))
	text, err := into.Next()
	if err != nil || !reflect.DeepEqual(decoded(t, string(text)), decoded(t, merged)) {
		t.Fatalf("got %s, %v", text, err)
	}
	if !at(parse(t, string(text)), counted).Equal(at(from, counted)) {
		t.Error("the merged instance differs from its source")
	}
}

func TestWhatIsNoState(t *testing.T) {
	if s := parse(t, "\n"); s.Lineage != "" || s.Instances() != nil {
		t.Errorf("no text reads as %+v", s)
	}
	for text, want := range map[string]string{`{"version": 3}`: "format 3", `{"version": 4`: "reading the state"} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", text, err)
		}
	}
}
