package egress

import (
	"net/netip"
	"strings"
	"testing"
)

func TestGrant(t *testing.T) {
	for _, c := range []struct {
		patterns, host string
		port           uint16
		want           access
	}{
		{"", "example.com", 443, none},
		{"example.com", "example.com", 8443, anyAddress},
		{"Example.COM.", "EXAMPLE.com", 443, anyAddress},
		{"example.com", "example.com.", 443, anyAddress},
		{"example.com", "api.example.com", 443, none},
		{"example.com:443", "example.com", 80, none},
		{"*.example.com", "a.b.example.com", 443, publicOnly},
		{"*.example.com", "example.com", 443, none},
		{"*.example.com", ".example.com", 443, none},
		{"*.example.com", "notexample.com", 443, none},
		{"*.example.com", "a.example.com.test", 443, none},
		{"*.example.com:443", "a.example.com", 80, none},
		{"*", "example.com", 80, publicOnly},
		{"*", "10.0.0.1", 80, publicOnly},
		{"*", "", 80, none},
		{"*:443", "example.com", 80, none},
		{"* db.example.com", "db.example.com", 80, anyAddress},
		{"* db.example.com:80", "db.example.com", 81, publicOnly},
		{"127.0.0.1:8080", "127.0.0.1", 8080, anyAddress},
		{"127.0.0.1:8080", "127.0.0.1", 8081, none},
		{"127.0.0.1", "localhost", 80, none},
		{"127.0.0.1", "::ffff:127.0.0.1", 80, anyAddress},
		{"::1", "0:0:0:0:0:0:0:1", 80, anyAddress},
		{"[::1]", "::1", 80, anyAddress},
		{"[::1]:80", "::1", 81, none},
	} {
		rules, err := parseRules(strings.Fields(c.patterns))
		if err != nil {
			t.Fatal(err)
		}
		if got := rules.grant(c.host, c.port); got != c.want {
			t.Errorf("[%s] grants %d to %q port %d, want %d", c.patterns, got, c.host, c.port, c.want)
		}
	}
}

func TestValidateNamesTheMistake(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                    "not a host name",
		" example.com":        "not a host name",
		"a.com,b.com":         "not a host name",
		"me@example.com":      "not a host name",
		"bücher.example":      "ASCII",
		":80":                 "not a host name",
		"https://example.com": "no scheme",
		"10.0.0.0/8":          "mask",
		"example.com:":        "port",
		"example.com:0":       "port",
		"example.com:65536":   "port",
		"*example.com":        "first label",
		"api.*.com":           "first label",
		"*.*":                 "first label",
	} {
		err := Validate([]string{"example.com", pattern})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "allowed_hosts") {
			t.Errorf("%q: got %v, want an error about %q", pattern, err, want)
		}
	}
}

func TestAddressRule(t *testing.T) {
	for isPublic, addresses := range map[bool]string{
		true: `1.2.3.4 9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0
			223.255.255.255 ::ffff:1.2.3.4 64:ff9b::1.2.3.4 2600::1 2a00::1`,
		false: `0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.0.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255
			192.0.0.1 192.168.1.1 198.19.0.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
			:: ::1 ::127.0.0.1 ::ffff:127.0.0.1 ::ffff:10.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 2001::1
			2001:db8::1 2002:7f00:1:: fc00::1 fd00::1 fe80::1 fe80::1%eth0 2600::1%eth0 fec0::1 ff02::1`,
	} {
		for _, text := range strings.Fields(addresses) {
			addr := netip.MustParseAddr(text)
			if got := publicOnly.reaches(addr); got != isPublic {
				t.Errorf("a wildcard reaches %s: %t, want %t", addr, got, isPublic)
			}
			if !anyAddress.reaches(addr) || none.reaches(addr) {
				t.Errorf("%s must be reached when listed exactly, and not when unlisted", addr)
			}
		}
	}
}
