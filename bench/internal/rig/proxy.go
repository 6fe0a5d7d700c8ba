package rig

import (
	"bytes"
	"io"
	"net"
	"time"
)

// Proxy makes a server seem further away. It holds back each request's bytes, and
// as on a wire, those behind them wait no longer for that.
type Proxy struct{ net.Listener }

// NewProxy listens on loopback, and adds delay to each round trip to target.
func NewProxy(target string, delay time.Duration) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, target, delay)
		}
	}()
	return &Proxy{listener}, nil
}

func relay(client net.Conn, target string, delay time.Duration) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	type packet struct {
		data []byte
		due  time.Time
	}
	wire := make(chan packet, 4096)
	go func() {
		defer close(wire)
		for buffer := make([]byte, 64<<10); ; {
			n, err := client.Read(buffer)
			if err != nil {
				return
			}
			wire <- packet{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	go func() {
		defer server.Close()
		for p := range wire {
			time.Sleep(time.Until(p.due))
			_, _ = server.Write(p.data) // a broken connection ends the copy below
		}
	}()
	_, _ = io.Copy(client, server)
}
