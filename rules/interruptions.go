package rules

import "github.com/planwarden/planwarden/internal/plan"

// Interruptions returns the addresses of the running guests that an update in
// place restarts or stops. It takes no policy, so a repository cannot turn it off.
func Interruptions(p *plan.Plan) (addresses []string) {
	rv := newReview(Input{Plan: p})
	for _, r := range rv.changed {
		stops := len(rv.harmsTo(r, stopHarms)) > 0
		if stops || r.Alteration == plan.BecomesTemplate || len(restartCauses(r, true)) > 0 {
			addresses = append(addresses, r.Address)
		}
	}
	return addresses
}
