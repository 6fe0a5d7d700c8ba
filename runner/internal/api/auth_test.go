package api_test

import (
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/wasmrunner/wasm-runner/runner/internal/api"
	"github.com/wasmrunner/wasm-runner/runner/internal/api/apitest"
)

func line(route api.Route) string {
	return route.Method + " " + strings.NewReplacer("{name}", "idle", "{id}", "1000000000000000").Replace(route.Path)
}

func TestEveryRouteNeedsItsToken(t *testing.T) {
	c := setup(t)
	for _, route := range api.Routes() {
		if route.Open {
			c.with("Authorization", "").expect(200, line(route))
			continue
		}
		r := c.with("Authorization", "").expect(401, line(route)).has("Authorization: Bearer")
		equal(t, "the challenge", r.header.Get("WWW-Authenticate"), `Bearer realm="runner"`)
		c.as("").expect(401, line(route))
		c.as(apitest.Token+"x").expect(401, line(route))
		if !route.Producer {
			c.as(apitest.ProducerToken).expect(403, line(route))
		}
	}
	equal(t, "jobs", c.count(""), 0)
}

func TestProducerSeesAJobButNotItsHistory(t *testing.T) {
	c := setup(t)
	producer := c.with("Authorization", "bearer  "+apitest.ProducerToken)
	id := producer.enqueue("delay=1h")
	equal(t, "the producer's reason", producer.expect(200, "GET /v1/jobs/"+id).job().Reason, "")
	c.expect(200, "GET /v1/jobs/"+id).has(`"reason"`)
}

func TestWithNoTokenOnlyHealthAndMetricsAreServed(t *testing.T) {
	c := setup(t, func(config *api.Config) { config.Token, config.ProducerToken = "", " \n" }).as("")
	for _, route := range api.Routes() {
		if route.Open {
			c.expect(200, line(route))
		} else {
			c.expect(404, line(route)).has(api.TokenVariable)
		}
	}
	c.expect(404, "GET /").has(api.TokenVariable)
	c.expect(404, "GET /static/js/app.js")
}

func TestProducerTokenAloneOpensNothingElse(t *testing.T) {
	c := setup(t, func(config *api.Config) { config.Token, config.ProducerToken = "", apitest.ProducerToken+"\n" })
	c.as(apitest.ProducerToken).enqueue("")
	c.as(apitest.ProducerToken).expect(403, "GET /v1/status")
	c.as("").expect(401, "GET /v1/status")
	c.expect(404, "GET /")
}

func TestOtherSitesGetNoAccess(t *testing.T) {
	c := setup(t).with("Origin", "http://elsewhere.test")
	browser := c.with("Authorization", "").with("Cookie", "token="+apitest.Token)
	for _, r := range []response{
		browser.with("Access-Control-Request-Method", http.MethodPost).expect(405, "OPTIONS /v1/functions/idle/jobs"),
		browser.expect(401, "POST /v1/functions/idle/jobs?token="+apitest.Token),
		c.expect(200, "GET /v1/status"),
		c.expect(200, "GET /"),
	} {
		equal(t, "the allowed origin", r.header.Get("Access-Control-Allow-Origin"), "")
		equal(t, "the cookie", r.header.Get("Set-Cookie"), "")
		equal(t, "framing refused", strings.Contains(r.header.Get("Content-Security-Policy"), "frame-ancestors 'none'"), true)
	}
}

func TestUnusableTokensAreRefused(t *testing.T) {
	for want, config := range map[string]api.Config{
		"are the same":    {Token: apitest.Token, ProducerToken: apitest.Token + "\n"},
		"printable ASCII": {Token: "jeton-très-secret-et-long"},
	} {
		if _, err := api.New(config); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), config.Token) {
			t.Errorf("got %v, want an error with %q and without the token", err, want)
		}
	}
}

func TestSignInLink(t *testing.T) {
	equal(t, "a wildcard's link", api.SignInLink(&net.TCPAddr{IP: net.IPv6unspecified, Port: 7700}, "a b"), "http://127.0.0.1:7700/#token=a%20b")
	equal(t, "an IPv6 link", api.SignInLink(&net.TCPAddr{IP: net.IPv6loopback, Port: 80}, "t"), "http://[::1]:80/#token=t")
}
