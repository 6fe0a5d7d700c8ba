//go:build !wasip1

package sdkhttp

import "net/http"

// network is taken at start-up, since a program may make Transport the default.
var network = http.DefaultTransport

func roundTrip(request *http.Request) (*http.Response, error) { return network.RoundTrip(request) }
