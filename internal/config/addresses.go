package config

import (
	"cmp"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Addresses are those of several servers that stand in for each other. One alone may be written without a list.
type Addresses []string

// sites is site for each address. It returns at least one, which is empty when none was given.
func (l loader) sites(key string, addresses Addresses) (sites Addresses) {
	if len(addresses) == 1 && strings.Count(addresses[0], "://") > 1 {
		l.add(key, "holds several addresses in one value: write them as a list, [a, b]")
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

// site returns a site's address without its final slash. Such an address is shown to people.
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
		l.add(key, "holds a line break or a control character: give the token alone")
	}
	return value
}

func isPort(text string) bool {
	_, err := strconv.ParseUint(text, 10, 16)
	return err == nil
}
