// Package sdkhttp lets a handler make HTTP requests to its allowed_hosts.
// Importing it is enough for http.Get, http.DefaultClient and whatever uses or
// clones http.DefaultTransport:
//
//	import _ "github.com/wasmrunner/wasm-runner/sdk/sdkhttp"
//
// A library that builds a transport of its own must be given Transport. The
// package is separate because net/http makes a module much larger.
package sdkhttp

import (
	"net/http"

	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

// ErrDenied matches the error of a request that allowed_hosts forbids.
var ErrDenied = guest.ErrDenied

// Transport sends requests through the worker, which pools connections and
// verifies certificates. Bodies are sent and received whole, and a job's
// requests run one at a time even from several goroutines. Under go test it uses
// the network directly.
type Transport struct{}

// RoundTrip implements http.RoundTripper.
func (Transport) RoundTrip(request *http.Request) (*http.Response, error) {
	return roundTrip(request)
}
