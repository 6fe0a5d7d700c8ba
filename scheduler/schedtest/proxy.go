package schedtest

import (
	"bytes"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// Proxy is an unreliable network in front of one server.
type Proxy struct {
	*Server // as reached through the proxy

	links   sync.Map // of *link
	stalled sync.RWMutex
	lose    atomic.Pointer[func()]
}

// link is a client's connection and the one made for it.
type link struct {
	client, server net.Conn
	silent         atomic.Bool
	scripting      atomic.Bool // a script has been sent, and not answered
}

func (l *link) cut() {
	_ = l.client.Close()
	_ = l.server.Close()
}

// Proxy starts a proxy that passes everything on until it is told otherwise.
func (s *Server) Proxy(t testing.TB) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	address := listener.Addr().String()
	p := &Proxy{Server: &Server{URL: strings.Replace(s.URL, s.Addr, address, 1), Addr: address}}
	t.Cleanup(func() {
		_ = listener.Close()
		p.Cut()
	})
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, s.Addr)
		}
	}()
	return p
}

func (p *Proxy) serve(client net.Conn, address string) {
	server, err := net.Dial("tcp", address)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.links.Store(l, nil)
	defer p.links.Delete(l)
	defer l.cut()
	go func() {
		p.pump(l, client, server, func(request []byte) bool {
			if bytes.Contains(request, []byte("\r\neval")) {
				l.scripting.Store(true)
			}
			return true
		})
		// Only half, so that Redis still runs what a client sent before it gave up.
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	p.pump(l, server, client, func(reply []byte) bool {
		if !l.scripting.Swap(false) || bytes.HasPrefix(reply, []byte("-NOSCRIPT")) {
			return true
		}
		meanwhile := p.lose.Swap(nil)
		if meanwhile != nil {
			(*meanwhile)()
		}
		return meanwhile == nil
	})
}

// pump copies until either side fails, or pass says no.
func (p *Proxy) pump(l *link, from, to net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.stalled.RLock()
		p.stalled.RUnlock() //nolint:staticcheck // it is a gate
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if l.silent.Load() {
			continue
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// LoseReply lets the next script run, calls meanwhile, and then cuts the
// connection in place of the reply. It returns at once.
func (p *Proxy) LoseReply(meanwhile func()) { p.lose.Store(&meanwhile) }

// Stall holds all traffic while it calls meanwhile, and then delivers it late.
func (p *Proxy) Stall(meanwhile func()) {
	p.stalled.Lock()
	defer p.stalled.Unlock()
	meanwhile()
}

// Cut closes every connection.
func (p *Proxy) Cut() { p.each((*link).cut) }

// Silence has every present connection stay open and carry nothing, as when a
// firewall forgets it. New ones work.
func (p *Proxy) Silence() { p.each(func(l *link) { l.silent.Store(true) }) }

// Connections returns how many are open.
func (p *Proxy) Connections() (n int) {
	p.each(func(*link) { n++ })
	return n
}

func (p *Proxy) each(do func(*link)) {
	for l := range p.links.Range {
		do(l.(*link))
	}
}
