package egress

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"strconv"
	"strings"
)

// rule is one entry of allowed_hosts.
type rule struct {
	// host is a whole name or address or, with wildcard, what a name must end
	// with: ".example.com", or nothing at all for "*".
	host     string
	wildcard bool
	port     uint16 // 0 is any
}

// access is what a list of rules grants to one host and port.
type access int

const (
	none       access = iota
	publicOnly        // matched by a wildcard
	anyAddress        // listed exactly
)

type rules []rule

// Validate reports the first entry of allowedHosts that is not a pattern.
func Validate(allowedHosts []string) error {
	_, err := parseRules(allowedHosts)
	return err
}

func parseRules(patterns []string) (rules, error) {
	parsed := make(rules, len(patterns))
	for i, pattern := range patterns {
		var err error
		if parsed[i], err = parseRule(pattern); err != nil {
			return nil, fmt.Errorf(`allowed_hosts entry %q %w; write "api.example.com", "*.example.com", "127.0.0.1:8080" or "*"`, pattern, err)
		}
	}
	return parsed, nil
}

var hostName = regexp.MustCompile(`^[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*$`)

func parseRule(pattern string) (rule, error) {
	if strings.Contains(pattern, "/") {
		return rule{}, errors.New("must be only a host and an optional port, with no scheme, path or mask")
	}
	r := rule{host: pattern}
	if host, port, err := net.SplitHostPort(pattern); err == nil {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return rule{}, errors.New("has a port that is not a number from 1 to 65535")
		}
		r.host, r.port = host, uint16(number)
	} else if strings.HasPrefix(pattern, "[") && strings.HasSuffix(pattern, "]") {
		r.host = pattern[1 : len(pattern)-1]
	}
	r.host = canonical(r.host)
	if isAddress(r.host) {
		return r, nil
	}
	if r.host == "*" {
		return rule{wildcard: true, port: r.port}, nil
	}
	name, wildcard := strings.CutPrefix(r.host, "*.")
	switch {
	case strings.Contains(name, "*"):
		return rule{}, errors.New(`may have "*" only as its whole first label`)
	case !hostName.MatchString(name):
		return rule{}, errors.New("is not a host name (in its ASCII form) or an IP address")
	case wildcard:
		r.host, r.wildcard = "."+name, true
	}
	return r, nil
}

// canonical gives the one spelling of a name or address.
func canonical(host string) string {
	if addr, err := netip.ParseAddr(host); err == nil {
		return addr.Unmap().String()
	}
	return strings.TrimSuffix(strings.ToLower(host), ".")
}

func isAddress(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil
}

func (rs rules) grant(host string, port uint16) access {
	host = canonical(host)
	granted := none
	for _, r := range rs {
		switch {
		case r.port != 0 && r.port != port:
		case !r.wildcard && r.host == host:
			return anyAddress
		case r.wildcard && len(host) > len(r.host) && strings.HasSuffix(host, r.host):
			granted = publicOnly
		}
	}
	return granted
}
