package rules

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// Proxmox says which VMIDs, addresses and pools guests may use. A setting that is left out is not checked.
type Proxmox struct {
	// VMIDRange is a range such as "1200-1299", or several ranges separated by commas.
	VMIDRange string `yaml:"vmid_range" json:"vmid_range,omitempty"`
	// IPRanges lists ranges such as "10.20.0.120-10.20.0.199", "10.20.0.120-199" and "10.20.0.0/24", or single
	// addresses.
	IPRanges []string `yaml:"ip_ranges" json:"ip_ranges,omitempty"`
	// Pools lists the allowed pools. Each guest must be in one of them.
	Pools []string `yaml:"pools" json:"pools,omitempty"`
}

// or returns p, with what it leaves out taken from other.
func (p Proxmox) or(other Proxmox) Proxmox {
	if p.VMIDRange == "" {
		p.VMIDRange = other.VMIDRange
	}
	if len(p.IPRanges) == 0 {
		p.IPRanges = other.IPRanges
	}
	if len(p.Pools) == 0 {
		p.Pools = other.Pools
	}
	return p
}

func (p Proxmox) validate(m *policyErrors) {
	if _, err := parseVMIDRanges(p.VMIDRange); p.VMIDRange != "" && err != nil {
		m.add("proxmox.vmid_range", "%v", err)
	}
	for i, text := range p.IPRanges {
		if _, err := parseIPRange(text); err != nil {
			m.add(fmt.Sprintf("proxmox.ip_ranges[%d]", i), "%v", err)
		}
	}
	if i := slices.Index(p.Pools, ""); i >= 0 {
		m.add(fmt.Sprintf("proxmox.pools[%d]", i), "is empty; give a pool's name")
	}
}

func parseEach[T any](texts []string, parse func(string) (T, error)) ([]T, error) {
	var all []T
	for _, text := range texts {
		one, err := parse(text)
		if err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, nil
}

// bounds splits the range "a-b". A single value "a" is the range "a-a".
func bounds(text string) (first, last string) {
	first, last, isRange := strings.Cut(text, "-")
	if !isRange {
		last = first
	}
	return strings.TrimSpace(first), strings.TrimSpace(last)
}

var errBackwards = errors.New("ends before it begins; put the lower end first")

type vmidSpan struct{ first, last int64 }

func parseVMIDRanges(text string) ([]vmidSpan, error) {
	return parseEach(strings.Split(text, ","), func(part string) (vmidSpan, error) {
		from, to := bounds(part)
		first, errFirst := strconv.ParseInt(from, 10, 64)
		last, errLast := strconv.ParseInt(to, 10, 64)
		switch {
		case errFirst != nil || errLast != nil:
			return vmidSpan{}, fmt.Errorf("%q is not a range of VMIDs; write it as 1200-1299", part)
		case last < first:
			return vmidSpan{}, fmt.Errorf("%q %w", part, errBackwards)
		}
		return vmidSpan{first, last}, nil
	})
}

type ipRange struct{ first, last netip.Addr }

func (r ipRange) has(ip netip.Addr) bool { return r.first.Compare(ip) <= 0 && ip.Compare(r.last) <= 0 }

func parseIPRange(text string) (ipRange, error) {
	if prefix, err := netip.ParsePrefix(strings.TrimSpace(text)); err == nil {
		bytes := prefix.Addr().AsSlice()
		for bit := prefix.Bits(); bit < 8*len(bytes); bit++ {
			bytes[bit/8] |= 0x80 >> (bit % 8)
		}
		last, _ := netip.AddrFromSlice(bytes)
		return ipRange{prefix.Masked().Addr(), last}, nil
	}
	from, to := bounds(text)
	if !strings.ContainsAny(to, ".:") {
		to = from[:strings.LastIndexByte(from, '.')+1] + to
	}
	first, errFirst := netip.ParseAddr(from)
	last, errLast := netip.ParseAddr(to)
	switch {
	case errFirst != nil || errLast != nil || first.Is4() != last.Is4():
		return ipRange{}, fmt.Errorf(
			"%q is not a range of addresses; write it as 10.20.0.120-10.20.0.199 or 10.20.0.0/24", text)
	case last.Less(first):
		return ipRange{}, fmt.Errorf("%q %w", text, errBackwards)
	}
	return ipRange{first, last}, nil
}
