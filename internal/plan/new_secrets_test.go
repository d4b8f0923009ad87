package plan

import (
	"encoding/json"
	"testing"

	"github.com/planwarden/planwarden/internal/plan/state"
	"github.com/planwarden/planwarden/internal/testbed/corpus"
)

func TestNewSecretsAreFoundInAStateThatDoesNotMarkThem(t *testing.T) {
	change := `"after":{"known":"k","keys":[{}]},"after_unknown":{"id":true,"result":true,"keys":[{"pem":true}]},` +
		`"after_sensitive":{"known":true,"result":true,"keys":[{"pem":true}]}`
	saved, err := json.Marshal(read(t, corpus.Plan(corpus.Resource("a.b", "create", change)), Options{}).NewSecrets())
	if err != nil {
		t.Fatal(err)
	}
	var places NewSecrets
	if err := json.Unmarshal(saved, &places); err != nil {
		t.Fatal(err)
	}
	after, err := state.Parse([]byte(`{"version":4,
		"outputs":{"x":{"value":["four"],"sensitive":true},"y":{"value":"public"}},
		"resources":[
			{"mode":"managed","type":"a","name":"b","instances":[
				{"attributes":{"id":"public","result":"one","keys":[{"pem":"two"}]}}]},
			{"mode":"data","type":"a","name":"b","instances":[{"attributes":{"token":"three","result":"public"}}]}]}`))
	if err != nil {
		t.Fatal(err)
	}
	same(t, "secrets", places.In(after), []string{"four", "one", "three", "two"})
}
