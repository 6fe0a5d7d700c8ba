package sdkhttp

import (
	"bufio"
	"context"
	"net"
	"net/http"
)

// Libraries assert that the default transport is an *http.Transport and clone
// it, so it stays one. A clone forgets registered protocols but keeps the dial
// functions, which lead to the same place.
func init() {
	transport := &http.Transport{
		DialContext:       dialer("http"),
		DialTLSContext:    dialer("https"),
		DisableKeepAlives: true, // an idle connection's goroutines would outlive the job
	}
	transport.RegisterProtocol("http", Transport{})
	transport.RegisterProtocol("https", Transport{})
	http.DefaultTransport = transport
}

func dialer(scheme string) func(ctx context.Context, network, address string) (net.Conn, error) {
	return func(ctx context.Context, _, address string) (net.Conn, error) {
		near, far := net.Pipe()
		conn := &relay{Conn: near}
		go func() {
			conn.err = forward(context.WithoutCancel(ctx), far, scheme, address)
			_ = far.Close()
		}()
		return conn, nil
	}
}

// relay is a connection that carries one request to the host.
type relay struct {
	net.Conn
	err error // why there is no response; set before the far end closes
}

func (r *relay) Read(p []byte) (int, error) {
	n, err := r.Conn.Read(p)
	if err != nil && r.err != nil {
		err = r.err
	}
	return n, err
}

func forward(ctx context.Context, conn net.Conn, scheme, address string) error {
	request, err := http.ReadRequest(bufio.NewReader(conn))
	if err != nil {
		return err
	}
	request.URL.Scheme, request.URL.Host = scheme, address
	request.Header.Del("Connection") // the host's own connection stays open
	response, err := roundTrip(request.WithContext(ctx))
	if err != nil {
		return err
	}
	response.Close = true
	return response.Write(conn)
}
