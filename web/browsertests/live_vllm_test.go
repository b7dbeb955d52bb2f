//go:build vllm

package browsertests

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
)

func TestVLLMLive(t *testing.T) {
	free := must(net.Listen("tcp", "127.0.0.1:0"))
	engine := "http://" + free.Addr().String()
	t.Setenv("PORT", fmt.Sprint(free.Addr().(*net.TCPAddr).Port))
	free.Close()
	file := filepath.Join(t.TempDir(), "live.jsonl.zst")
	address, stop := serve(t, "record", "-o", file, "--view", "--no-open", "--", root+"/recorder/vllm/lab/serve.sh", "0.35.0")
	b := open(t, address)
	b.shows("#progress", "Waiting for the engine")
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(250 * time.Millisecond) {
		if response, err := http.Get(engine + "/health"); err == nil {
			response.Body.Close()
			break
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	complete := func() {
		t.Helper()
		body := `{"model":"tiny","prompt":"` + strings.Repeat("x", 80) + `","max_tokens":40,"ignore_eos":true}`
		response, err := http.Post(engine+"/v1/completions", "application/json", strings.NewReader(body))
		check(t, err)
		defer response.Body.Close()
		if text := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
			t.Fatalf("vLLM answered %s", text)
		}
	}
	// A browser that asks for the stream and never reads it.
	stalled := must(net.Dial("tcp", strings.Trim(strings.TrimPrefix(address, "http://"), "/")))
	defer stalled.Close()
	fmt.Fprint(stalled, "GET /recording/0 HTTP/1.1\r\nHost: localhost\r\n\r\n")

	b.shows(".badge", "^recorded$")
	complete()
	b.shows("#counts", `(?s)in use 0\b.*cached, idle 7\b`)
	b.shows("#summary", `Requests\s+1\b`)
	b.find("button", "^Live$", 0, 0)

	b.press(" " + kb.Home)
	b.shows("#counts", `cached, idle 0\b`)
	complete()
	b.shows("#summary", `Requests\s+2\b`) // the analysis goes on, while the picture stays
	b.shows("#counts", `cached, idle 0\b`)
	b.click("Back to live")
	b.shows("#totals", `so far: 40\.0% hit`) // 64 of 160: the last token of a prompt is always computed
	b.snap("live")

	check(t, stop())
	b.shows("#notice", "recording has ended")
	if out := string(kvreel(t, "check", file)); !strings.Contains(out, "2 requests") {
		t.Error(out)
	}
}
