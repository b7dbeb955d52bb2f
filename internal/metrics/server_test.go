package metrics

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// pipes is a listener whose connections have no buffer, so that a client that does not read blocks the server at once.
type pipes struct {
	*testing.T
	waiting chan net.Conn
	closed  chan struct{}
	close   func()
	figures sync.Mutex // held while they are gathered
}

func (p *pipes) Addr() net.Addr { return &net.UnixAddr{} }
func (p *pipes) Close() error   { p.close(); return nil }

func (p *pipes) Accept() (net.Conn, error) {
	select {
	case conn := <-p.waiting:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// withServer runs a test on a fake clock, and then expects the server to stop at once, whatever its clients do.
func withServer(t *testing.T, test func(p *pipes)) {
	synctest.Test(t, func(t *testing.T) {
		p := &pipes{T: t, waiting: make(chan net.Conn, 2*maxConnections), closed: make(chan struct{})}
		p.close = sync.OnceFunc(func() { close(p.closed) })
		registry := prometheus.NewRegistry()
		long := strings.Repeat("help ", 4000) // more than net/http buffers, as a real page is
		registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "figure", Help: long}, func() float64 {
			p.figures.Lock()
			defer p.figures.Unlock()
			return 1
		}))
		ctx, stop := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() { ended <- serve(ctx, p, registry) }()
		test(p)
		began := time.Now()
		stop()
		if err := <-ended; err != nil || time.Since(began) > 0 {
			t.Errorf("stopping took %v: %v", time.Since(began), err)
		}
	})
}

// send returns once the server has done all that it can with the text.
func (p *pipes) send(text string) net.Conn {
	client, server := net.Pipe()
	p.Cleanup(func() { _ = client.Close() })
	p.waiting <- server
	go func() { _, _ = io.WriteString(client, text) }()
	synctest.Wait()
	return client
}

func request(line string) string { return fmt.Sprintf("%s HTTP/1.1\r\nHost: localhost\r\n\r\n", line) }

func (p *pipes) expect(line string, status int) {
	p.Helper()
	page, _ := io.ReadAll(p.send(request(line))) // a pipe ends with no error
	reply, err := http.ReadResponse(bufio.NewReader(bytes.NewReader(page)), nil)
	if err != nil {
		p.Fatalf("%s: %v", line, err)
	}
	defer func() { _ = reply.Body.Close() }()
	if reply.StatusCode != status {
		p.Errorf("%s has status %d, want %d", line, reply.StatusCode, status)
	}
}

func TestOnlyMetricsAreServed(t *testing.T) {
	withServer(t, func(p *pipes) {
		for line, status := range map[string]int{
			"GET /metrics": 200, "HEAD /metrics": 200, "POST /metrics": 405, "DELETE /metrics": 405, "OPTIONS *": 400,
			"GET /": 404, "GET /metrics/": 404, "GET /events.jsonl": 404, "GET /debug/pprof/": 404, "GET /debug/vars": 404,
		} {
			p.expect(line, status)
		}
	})
}

func TestAStalledScraperHoldsNoLockAndIsDropped(t *testing.T) {
	withServer(t, func(p *pipes) {
		stalled := p.send(request("GET /metrics"))
		if !p.figures.TryLock() {
			p.Fatal("the figures are locked while a reply waits")
		}
		p.figures.Unlock()
		p.expect("GET /metrics", 200)

		time.Sleep(clientTimeout + time.Second)
		if rest, err := io.ReadAll(stalled); len(rest) > 0 || err != nil {
			p.Errorf("the connection was kept: %q, %v", rest, err)
		}
		p.send(request("GET /metrics")) // still stalled when the server stops
	})
}

func TestScrapesAndConnectionsAreLimited(t *testing.T) {
	withServer(t, func(p *pipes) {
		for range maxScrapes {
			p.send(request("GET /metrics"))
		}
		p.expect("GET /metrics", 503)
		for range maxConnections - maxScrapes + 3 {
			p.send("GET /met")
		}
		if len(p.waiting) != 3 {
			p.Errorf("%d connections wait, want 3", len(p.waiting))
		}
		time.Sleep(3 * clientTimeout)
		p.expect("GET /metrics", 200)
	})
}
