package roots

import "slices"

// MergedMock is a dependency block that may yield mock outputs beside real ones, and that
// `terragrunt render` does not list, since it comes through read_terragrunt_config.
type MergedMock struct {
	// Dependency is a path from the top.
	Dependency string
	// Outputs has the keys of the mocks, with a further map for each that is one.
	// Where the keys are not all known, it has one that no real output has.
	Outputs map[string]any
	// Deep is true if the inner keys are merged too.
	Deep bool
}

// unknownKey is no valid name of an output.
const unknownKey = "\x00"

// mergedMocks returns those of the files that a unit reads.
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
