package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/planwarden/planwarden/internal/executor/planner"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

var (
	// errBundle wraps every reason for which a saved plan cannot be had.
	errBundle = errors.New("the saved plan cannot be used")
	// errStore wraps a failure to read a saved plan's record, which says nothing of the plan.
	errStore = errors.New("the store cannot be read")
)

// seal encrypts a bundle for this plan's record alone.
func (s *scope) seal(p *record.Plan, saved *planner.Bundle) ([]byte, error) {
	if saved == nil {
		return nil, nil
	}
	data, err := json.Marshal(saved)
	return s.opts.Box.Seal(data, p.Binding()), err
}

func (s *scope) unseal(ctx context.Context, p *record.Plan) (*planner.Bundle, error) {
	sealed, err := read(ctx, s, func(c change) []byte { return c.tx.Bundle(p.ID) })
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errStore, err)
	}
	if sealed == nil {
		return nil, fmt.Errorf("%w: it is missing from the store", errBundle)
	}
	var saved planner.Bundle
	data, err := s.opts.Box.Open(sealed, p.Binding())
	if err == nil {
		err = json.Unmarshal(data, &saved)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: %w", errBundle, err)
	}
	return &saved, nil
}
