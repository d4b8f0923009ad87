package httpstate

import (
	"encoding/json"
	"fmt"
)

// stateFile is the part of a version 4 state that Inputs reads.
type stateFile struct {
	Resources []struct {
		Module, Mode, Type, Name string
		Instances                []struct {
			Key        json.RawMessage `json:"index_key"`
			Deposed    string
			Attributes struct{ Input any }
		}
	}
}

// Inputs maps the address of each managed resource in a state to its input attribute, which terraform_data has. A
// string is returned as it is, null as "", and any other value as JSON. A state that was never written has no
// resources.
func (s *Server) Inputs(name string) (map[string]string, error) {
	inputs := map[string]string{}
	raw := s.State(name)
	if raw == nil {
		return inputs, nil
	}
	var state stateFile
	if err := json.Unmarshal(raw, &state); err != nil {
		return nil, fmt.Errorf("read the state %s: %w", name, err)
	}
	for _, resource := range state.Resources {
		for _, instance := range resource.Instances {
			if resource.Mode != "managed" || instance.Deposed != "" {
				continue
			}
			address := resource.Type + "." + resource.Name
			if resource.Module != "" {
				address = resource.Module + "." + address
			}
			if instance.Key != nil {
				address += "[" + string(instance.Key) + "]"
			}
			inputs[address] = text(instance.Attributes.Input)
		}
	}
	return inputs, nil
}

func text(input any) string {
	// An attribute that may be of any type is stored together with its type.
	if typed, ok := input.(map[string]any); ok && typed["type"] != nil {
		input = typed["value"]
	}
	if plain, ok := input.(string); ok || input == nil {
		return plain
	}
	encoded, _ := json.Marshal(input) // It came from JSON.
	return string(encoded)
}
