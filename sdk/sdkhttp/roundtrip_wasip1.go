package sdkhttp

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
	"github.com/wasmrunner/wasm-runner/sdk/internal/guest"
)

func roundTrip(request *http.Request) (*http.Response, error) {
	outgoing, err := encode(request)
	if err != nil {
		return nil, err
	}
	ctx := request.Context()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	job := ctx
	if !guest.HasJob(ctx) {
		job = guest.Current
	}
	// No timer here can fire while the host has the call, so the host keeps time.
	deadline, limited := ownDeadline(ctx)
	if limited {
		outgoing.Timeout = max(time.Until(deadline), 1)
	}
	var reply abi.HTTPResponse
	if err := guest.Ask(job, abi.CallHTTP, abi.Encode(&outgoing), &reply); err != nil {
		if limited && time.Until(deadline) <= 0 {
			return nil, context.DeadlineExceeded
		}
		return nil, err
	}
	return decode(request, reply), nil
}

// ownDeadline returns ctx's deadline unless that is just the job's, which the
// host enforces by itself and may move.
func ownDeadline(ctx context.Context) (time.Time, bool) {
	const clockReadings = 10 * time.Millisecond // more than can lie between the two below
	jobDeadline, _ := guest.Current.Deadline()
	deadline, ok := ctx.Deadline()
	return deadline, ok && jobDeadline.Sub(deadline) > clockReadings
}

func encode(request *http.Request) (abi.HTTPRequest, error) {
	outgoing := abi.HTTPRequest{Method: request.Method, URL: request.URL.String()}
	if request.Host != "" {
		outgoing.Headers = append(outgoing.Headers, abi.Header{Name: "Host", Value: request.Host})
	}
	for name, values := range request.Header {
		for _, value := range values {
			if name != "Host" { // net/http sends only request.Host
				outgoing.Headers = append(outgoing.Headers, abi.Header{Name: name, Value: value})
			}
		}
	}
	if request.Body == nil {
		return outgoing, nil
	}
	defer func() { _ = request.Body.Close() }()
	// One byte too many is enough for the host to refuse it.
	var err error
	outgoing.Body, err = io.ReadAll(io.LimitReader(request.Body, abi.MaxHTTPBodySize+1))
	return outgoing, err
}

func decode(request *http.Request, reply abi.HTTPResponse) *http.Response {
	response := &http.Response{
		Status:        fmt.Sprintf("%d %s", reply.Status, http.StatusText(reply.Status)),
		StatusCode:    reply.Status,
		Proto:         "HTTP/1.1",
		ProtoMajor:    1,
		ProtoMinor:    1,
		Header:        make(http.Header, len(reply.Headers)),
		Body:          io.NopCloser(bytes.NewReader(reply.Body)),
		ContentLength: int64(len(reply.Body)),
		Request:       request,
	}
	for _, h := range reply.Headers {
		response.Header.Add(h.Name, h.Value)
	}
	if request.Method == http.MethodHead {
		if _, err := fmt.Sscan(response.Header.Get("Content-Length"), &response.ContentLength); err != nil {
			response.ContentLength = -1
		}
	}
	return response
}
