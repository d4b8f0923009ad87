package roots

import "slices"

// MergedMock is a dependency block that may mix mock outputs with real outputs. It is loaded through
// read_terragrunt_config, so `terragrunt render` does not list it.
type MergedMock struct {
	// Dependency is the dependency's folder, relative to the top of the repository.
	Dependency string
	// Outputs has the keys of the mock outputs, with a nested map for each mock that is a map. If some keys are
	// unknown, it also has a key that no real output can have.
	Outputs map[string]any
	// Deep is true if the inner keys are merged too.
	Deep bool
}

// unknownKey stands for the keys that are unknown. It is not a valid output name.
const unknownKey = "\x00"

// mergedMocks returns the merged mocks in the files that a unit loads with read_terragrunt_config.
func (u unit) mergedMocks() (mocks []MergedMock) {
	for _, other := range slices.Clone(u.loaded) {
		if other.config.included || other.frame == u.frame {
			continue
		}
		for _, block := range other.section("dependency").elements() {
			mock, merges := mergedMockOf(block)
			if !merges {
				continue
			}
			for _, name := range u.fromUnit(other.fromUnit(block.field("config_path"))).texts {
				mock.Dependency = u.dependencyAt(name)
				mocks = append(mocks, mock)
			}
		}
	}
	return mocks
}

func mergedMockOf(block value) (mock MergedMock, merges bool) {
	differsFrom := func(name, usual string) bool { return !block.field(name).isNull() && !block.field(name).is(usual) }
	const strategy = "mock_outputs_merge_strategy_with_state"
	outputs := block.field("mock_outputs")
	switch {
	case outputs.isNull():
		return mock, false
	case differsFrom("skip_outputs", "false"), differsFrom("enabled", "true"):
		return MergedMock{Outputs: map[string]any{unknownKey: nil}}, true
	}
	merges = differsFrom(strategy, "no_merge") || differsFrom("mock_outputs_merge_with_state", "false")
	return MergedMock{Outputs: keysOf(outputs), Deep: differsFrom(strategy, "shallow")}, merges
}

func keysOf(v value) map[string]any {
	keys := map[string]any{}
	if v.open != "" {
		keys[unknownKey] = nil
	}
	for name, field := range v.fields {
		keys[name] = nil
		if field.fields != nil || field.open != "" {
			keys[name] = keysOf(field)
		}
	}
	return keys
}
