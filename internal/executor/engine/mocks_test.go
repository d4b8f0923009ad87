package engine

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestWhichDependenciesAreMocked(t *testing.T) {
	s := &Session{
		job: Job{Tree: t.TempDir(), Root: "unit"}, outputs: map[string]outputs{"real": {"id": 1}, "empty": {}},
	}
	const block = `"config_path": "../real", "mock_outputs": {"id": 0}`
	for _, tt := range []struct{ rendered, suspects, want string }{
		{block, "real", "empty"},
		{block, "real empty unread", "empty unread"},
		{block + `, "skip": null, "enabled": true`, "real", "empty"},
		{block + `, "skip": true`, "real", "empty real"},
		{block + `, "enabled": false`, "", "empty real"},
		{`"config_path": "../empty", "enabled": false`, "real", ""},
	} {
		var d dependency
		must(t, json.Unmarshal([]byte("{"+tt.rendered+"}"), &d))
		if got := s.mocked(map[string]dependency{"d": d}, strings.Fields(tt.suspects)); strings.Join(got,
			" ") != tt.want {
			t.Errorf("%+v: got %q", tt, got)
		}
	}
}
