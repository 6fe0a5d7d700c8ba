// Package egress makes a handler's HTTP requests, to the hosts that its
// allowed_hosts setting names and to no others.
package egress

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

const (
	maxRedirects   = 20
	maxHeaderBytes = 256 << 10
	// A connection attempt outlives the request that began it, so that a later
	// one can use it. This bounds it.
	connectTimeout = 30 * time.Second
	// maxAbandoned bounds how many of those a handler with short timeouts can pile up.
	maxAbandoned = 64
	// Enough for every job of a default worker to keep a connection to one host.
	idlePerHost = 128
)

// ErrDenied matches every error that allowed_hosts causes.
var ErrDenied = errors.New("request denied")

// Client makes requests under one allowed_hosts list. It is safe for concurrent use.
//
// The list is applied where connections are made, which no request or redirect
// can avoid. A verdict depends only on the list, the host and the port, and the
// pool is the Client's own and is keyed by host and port, so reusing a
// connection never grants more than making a new one would.
type Client struct {
	rules     rules
	pool      *http.Transport
	transport http.RoundTripper
	abandoned atomic.Uint32 // requests that ended before their response
}

// New returns a Client for allowedHosts. If wrap is not nil, each request and
// each redirect passes through the RoundTripper that it returns.
func New(allowedHosts []string, wrap func(http.RoundTripper) http.RoundTripper) (*Client, error) {
	rules, err := parseRules(allowedHosts)
	if err != nil {
		return nil, err
	}
	c := &Client{rules: rules}
	// No Proxy: it would resolve names where their addresses cannot be checked.
	c.pool = &http.Transport{
		DialContext:            c.dial,
		ForceAttemptHTTP2:      true,
		TLSHandshakeTimeout:    connectTimeout,
		MaxIdleConns:           2 * idlePerHost,
		MaxIdleConnsPerHost:    idlePerHost,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: maxHeaderBytes,
		HTTP2:                  &http.HTTP2Config{SendPingTimeout: 15 * time.Second},
	}
	c.transport = c.pool
	if wrap != nil {
		c.transport = wrap(c.pool)
	}
	return c, nil
}

// Close drops idle connections. The Client stays usable.
func (c *Client) Close() { c.pool.CloseIdleConnections() }

// Do makes the request and reads the whole response, or stops when ctx ends.
// A failed request may still be reading request.Body after Do returns, so that
// must not point into guest memory.
func (c *Client) Do(ctx context.Context, request abi.HTTPRequest) (abi.HTTPResponse, error) {
	if request.Timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, request.Timeout)
		defer cancel()
	}
	outgoing, err := prepare(ctx, request)
	if err != nil {
		return abi.HTTPResponse{}, err
	}
	client := http.Client{
		Transport: c.transport,
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > min(request.Redirects, maxRedirects) {
				return http.ErrUseLastResponse
			}
			return nil
		},
	}
	response, err := client.Do(outgoing)
	if err != nil {
		if ctx.Err() != nil && c.abandoned.Add(1)%maxAbandoned == 0 {
			c.pool.CloseIdleConnections() // and the attempts that no request waits for
		}
		return abi.HTTPResponse{}, withoutURL(err)
	}
	defer func() { _ = response.Body.Close() }()
	return read(response)
}

func (c *Client) dial(ctx context.Context, network, hostPort string) (net.Conn, error) {
	host, portText, err := net.SplitHostPort(hostPort)
	if err != nil {
		return nil, err
	}
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil {
		return nil, fmt.Errorf("%q is not a port", portText)
	}
	granted := c.rules.grant(host, uint16(port))
	if granted == none {
		return nil, fmt.Errorf("%w: %s is not in this function's allowed_hosts; add it there and deploy again", ErrDenied, hostPort)
	}
	dialer := net.Dialer{
		Timeout: connectTimeout,
		// Control sees each resolved address just before it is connected to, so
		// a name cannot give one answer to the check and another to the dial.
		Control: func(_, address string, _ syscall.RawConn) error {
			if resolved, err := netip.ParseAddrPort(address); err != nil || !granted.reaches(resolved.Addr()) {
				return ErrDenied
			}
			return nil
		},
	}
	conn, err := dialer.DialContext(ctx, network, hostPort)
	if errors.Is(err, ErrDenied) {
		return nil, fmt.Errorf("%w: %s is not at a public address, so no wildcard in allowed_hosts covers it; list it exactly to allow it", ErrDenied, hostPort)
	}
	return conn, err
}

func prepare(ctx context.Context, request abi.HTTPRequest) (*http.Request, error) {
	if len(request.Body) > abi.MaxHTTPBodySize {
		return nil, tooLarge("request body", abi.MaxHTTPBodySize)
	}
	size := len(request.Method) + len(request.URL)
	for _, h := range request.Headers {
		size += len(h.Name) + len(h.Value)
	}
	if size > maxHeaderBytes {
		return nil, tooLarge("request's URL and headers", maxHeaderBytes)
	}
	outgoing, err := http.NewRequestWithContext(ctx, request.Method, request.URL, bytes.NewReader(request.Body))
	switch {
	case err != nil:
		return nil, fmt.Errorf("invalid request: %w", withoutURL(err))
	case outgoing.URL.Scheme != "http" && outgoing.URL.Scheme != "https", outgoing.URL.Hostname() == "":
		return nil, errors.New("invalid request: the URL must start with http:// or https:// and a host")
	case strings.EqualFold(request.Method, http.MethodConnect):
		return nil, errors.New("invalid request: CONNECT is not supported")
	}
	for _, h := range request.Headers {
		// Another Host would reach other sites behind an allowed front end.
		if strings.EqualFold(h.Name, "Host") && canonical((&url.URL{Host: h.Value}).Hostname()) != canonical(outgoing.URL.Hostname()) {
			return nil, fmt.Errorf("invalid request: the Host header %q must name the URL's host", h.Value)
		}
		outgoing.Header.Add(h.Name, h.Value)
	}
	if host := outgoing.Header.Get("Host"); host != "" {
		outgoing.Host = host // signatures cover its exact spelling
	}
	return outgoing, nil
}

func read(response *http.Response) (abi.HTTPResponse, error) {
	if response.ContentLength > abi.MaxHTTPBodySize && response.Request.Method != http.MethodHead {
		return abi.HTTPResponse{}, tooLarge("response body", abi.MaxHTTPBodySize)
	}
	// What follows a switch of protocols is not a body, and ctx does not end it.
	if response.StatusCode == http.StatusSwitchingProtocols {
		return abi.HTTPResponse{}, errors.New("the server switched protocols, which is not supported")
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, abi.MaxHTTPBodySize+1))
	if err != nil {
		return abi.HTTPResponse{}, fmt.Errorf("reading the response: %w", err)
	}
	if len(body) > abi.MaxHTTPBodySize {
		return abi.HTTPResponse{}, tooLarge("response body", abi.MaxHTTPBodySize)
	}
	reply := abi.HTTPResponse{Status: response.StatusCode, Body: body}
	for _, name := range slices.Sorted(maps.Keys(response.Header)) {
		for _, value := range response.Header[name] {
			reply.Headers = append(reply.Headers, abi.Header{Name: name, Value: value})
		}
	}
	if len(reply.Headers) > abi.MaxHTTPHeaders {
		return abi.HTTPResponse{}, fmt.Errorf("the response has more than %d headers", abi.MaxHTTPHeaders)
	}
	return reply, nil
}

func tooLarge(what string, limit uint64) error {
	return fmt.Errorf("the limit for the %s is %s", what, humanize.IBytes(limit))
}

// withoutURL drops the URL that net/http puts in its errors. The handler knows
// it, and it may hold a credential.
func withoutURL(err error) error {
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return wrapped.Err
	}
	return err
}
