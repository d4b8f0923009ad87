package local

import (
	"context"

	"github.com/planwarden/planwarden/internal/executor"
	"github.com/planwarden/planwarden/internal/lifecycle/record"
)

type unimplemented struct{ executor.Restorer }

func (unimplemented) Snapshot(context.Context, executor.Step, []*record.Backup) ([]byte, error) {
	return []byte("x"), nil
}

func (r *run) Unmet(context.Context, *record.Plan) []string { return nil }

func (h *Host) LiftProtection(context.Context, executor.NeededArchives) error { return nil }
