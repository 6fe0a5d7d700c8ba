package egress

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"testing"
	"time"

	"github.com/wasmrunner/wasm-runner/sdk/abi"
)

func TestAbandonedConnectionsDoNotPileUp(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer silent.Close()
	client, err := New([]string{silent.Addr().String()}, nil)
	if err != nil {
		t.Fatal(err)
	}
	var conns []net.Conn
	for range maxAbandoned {
		ctx, cancel := context.WithCancel(t.Context())
		failed := make(chan error)
		go func() {
			_, err := client.Do(ctx, abi.HTTPRequest{URL: "https://" + silent.Addr().String()})
			failed <- err
		}()
		conn, err := silent.Accept()
		cancel()
		if err != nil || <-failed == nil {
			t.Fatalf("a request was not abandoned: %v", err)
		}
		defer conn.Close()
		conns = append(conns, conn)
	}
	for i, conn := range conns {
		_ = conn.SetDeadline(time.Now().Add(connectTimeout / 3))
		if _, err := io.Copy(io.Discard, conn); errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("connection %d is still open", i)
		}
	}
}
