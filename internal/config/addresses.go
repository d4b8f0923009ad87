package config

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Addresses lists interchangeable servers. A single address may be written without a list.
type Addresses []string

// sites calls site for each address. The result has at least one element, which is "" if no address was given.
func (l loader) sites(key string, addresses Addresses) (sites Addresses) {
	if len(addresses) == 1 && strings.Count(addresses[0], "://") > 1 {
		l.add(key, "contains several addresses in one value: write them as a list, [a, b]")
		return addresses
	}
	if len(addresses) <= 1 {
		return Addresses{l.site(key, cmp.Or(addresses...))}
	}
	for i, address := range addresses {
		site := l.site(item(key, i), address)
		if slices.Contains(sites, site) {
			l.add(item(key, i), "is in the list twice: give each node's own address")
		}
		sites = append(sites, site)
	}
	return sites
}

// site checks a site's address, and returns it without its final slash. Users see it, so it must not contain a login.
func (l loader) site(key, address string) string {
	address = strings.TrimRight(strings.TrimSpace(address), "/")
	if u := l.webAddress(key, address); u != nil && (u.User != nil || u.RawQuery != "" || u.Fragment != "") {
		l.add(key, "expected the site's plain address, without a login, ? or #")
	}
	return address
}

func (l loader) webAddress(key, address string) *url.URL {
	u, err := url.Parse(address)
	switch {
	case address == "":
		l.require(key, address, "give an address that starts with https://")
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "":
		l.add(key, "expected an address that starts with https:// or http://")
	default:
		return u
	}
	return nil
}

// token returns a value for an HTTP header, without the blanks that pasting leaves around it.
func (l loader) token(key, value string) string {
	value = strings.TrimSpace(value)
	if strings.ContainsFunc(value, unicode.IsControl) {
		l.add(key, "contains a line break or a control character: give only the token")
	}
	return value
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}
