package engine

import "context"

// varFileFlags returns the -var-file and -var flags, in their configured order.
func (s *Session) varFileFlags() (flags []string) {
	for i := range len(s.job.VarFiles) + 1 {
		for _, v := range s.job.Vars {
			if v.After == i {
				flags = append(flags, "-var="+v.Name+"="+v.Value)
			}
		}
		if i < len(s.job.VarFiles) {
			flags = append(flags, "-var-file="+s.fromRoot(s.job.VarFiles[i]))
		}
	}
	return flags
}

// readingFlags returns the variable flags for commands other than plan and apply. OpenTofu needs variables even there,
// because backends, module sources and encryption may use them.
func (s *Session) readingFlags(ctx context.Context) []string {
	if len(s.varFileFlags()) > 0 && s.program.Name == tofu && s.atLeastMinor(ctx, 8) {
		return s.varFileFlags()
	}
	return nil
}

// ephemeralSince has the minor release in which each engine got ephemeral variables.
var ephemeralSince = map[string]int{terraform: 10, tofu: 11}

// applyFlags returns the flags that supply ephemeral variables, which a saved plan does not hold. An engine without
// ephemeral variables refuses any variable together with a saved plan.
func (s *Session) applyFlags(ctx context.Context) []string {
	if len(s.varFileFlags()) > 0 && s.atLeastMinor(ctx, ephemeralSince[s.program.Name]) {
		return s.varFileFlags()
	}
	return nil
}
