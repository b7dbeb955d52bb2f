package metrics

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm"
)

func TestServingEndsWhenTheRecorderFails(t *testing.T) {
	notATap, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = notATap.Close() }()
	go func() {
		if conn, err := notATap.Accept(); err == nil {
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		}
	}()
	recorder, err := vllm.Attach([]string{notATap.Addr().String()}, vllm.Options{Output: filepath.Join(t.TempDir(), "events.jsonl")})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = recorder.Close() }()
	exporter, err := Listen(netip.MustParseAddrPort("127.0.0.1:0"), func(news string) { t.Error(news) })
	if err != nil {
		t.Fatal(err)
	}
	defer exporter.Close()
	go exporter.Run(t.Context(), recorder)

	// Setting a deadline fails once a listener is closed.
	for began := time.Now(); exporter.listener.(*net.TCPListener).SetDeadline(time.Time{}) == nil; time.Sleep(10 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatal("the server still listens")
		}
	}
}
