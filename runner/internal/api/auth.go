package api

import (
	"crypto/rand"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/url"
	"strings"
)

// The environment variables that hold the tokens.
const (
	TokenVariable         = "RUNNER_TOKEN"
	ProducerTokenVariable = "RUNNER_PRODUCER_TOKEN"
)

// shortToken is the length under which a token draws a warning.
const shortToken = 16

// NewToken returns a random token of at least 128 bits.
func NewToken() string { return rand.Text() }

// SignInLink returns the address that opens the dashboard signed in. The token
// is in the fragment, which a browser sends to no server.
func SignInLink(listening net.Addr, token string) string {
	address := listening.String()
	if host, port, err := net.SplitHostPort(address); err == nil && net.ParseIP(host).IsUnspecified() {
		address = net.JoinHostPort("127.0.0.1", port)
	}
	return "http://" + address + "/#token=" + url.PathEscape(token)
}

// role is what a caller may do. Each includes those before it.
type role int

const (
	anyone role = iota
	producer
	operator
)

// tokens holds digests, so that comparing takes the same time whatever the
// length of a guess.
type tokens map[role][sha256.Size]byte

func newTokens(token, producerToken string, log *slog.Logger) (tokens, error) {
	known := tokens{}
	for _, given := range []struct {
		role            role
		variable, token string
	}{{operator, TokenVariable, token}, {producer, ProducerTokenVariable, producerToken}} {
		// One that was read from a file often ends in a newline.
		token := strings.TrimSpace(given.token)
		switch {
		case token == "":
			continue
		case strings.ContainsFunc(token, func(r rune) bool { return r < ' ' || r > '~' }):
			return nil, fmt.Errorf("%s has a character that cannot be sent in a header; use printable ASCII, such as the output of `openssl rand -hex 32`", given.variable)
		case len(token) < shortToken:
			log.Warn(given.variable + " is short enough to guess; make a longer one with `openssl rand -hex 32`")
		}
		known[given.role] = sha256.Sum256([]byte(token))
	}
	switch {
	case len(known) == 0:
		log.Info("serving only /healthz, /readyz and /metrics; set " + TokenVariable + " for the API and the dashboard")
	case known[operator] == known[producer]:
		return nil, fmt.Errorf("%s and %s are the same, which would let producers do everything; give each its own", TokenVariable, ProducerTokenVariable)
	}
	return known, nil
}

// authorize returns the caller's role, or a problem if it is less than needed.
// Only the Authorization header counts. No browser adds that by itself, and
// none lets another site's page set it, as the server allows no other origin.
func (t tokens) authorize(r *http.Request, needed role) (role, error) {
	if needed == anyone {
		return anyone, nil
	}
	if len(t) == 0 {
		return anyone, problemf(http.StatusNotFound, "the API and the dashboard are off; start the worker with %s set", TokenVariable)
	}
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return anyone, problemf(http.StatusUnauthorized, "a token is needed; send the header `Authorization: Bearer TOKEN`")
	}
	digest, caller := sha256.Sum256([]byte(strings.TrimSpace(token))), anyone
	for role, known := range t {
		if subtle.ConstantTimeCompare(digest[:], known[:]) == 1 {
			caller = role
		}
	}
	switch {
	case caller == anyone:
		return anyone, problemf(http.StatusUnauthorized, "this server does not know that token")
	case caller < needed:
		return anyone, problemf(http.StatusForbidden, "the producer token can only enqueue, invoke and read a job by its id; use %s", TokenVariable)
	}
	return caller, nil
}
