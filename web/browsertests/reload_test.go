//go:build browsers

package browsertests

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// haltingHost serves one file. While it is locked, a download of the whole file stops after the first two thirds.
type haltingHost struct {
	sync.RWMutex
	contents []byte
	ranges   bool
}

func (h *haltingHost) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Access-Control-Allow-Origin", "*")
	w.Header().Set("Access-Control-Expose-Headers", "*")
	w.Header().Set("Cache-Control", "no-store")
	if h.ranges && r.Header.Get("Range") != "" {
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(h.contents))
		return
	}
	w.Header().Set("Content-Length", fmt.Sprint(len(h.contents)))
	first := len(h.contents) * 2 / 3
	_, _ = w.Write(h.contents[:first]) // the browser may have left
	_ = http.NewResponseController(w).Flush()
	h.RLock()
	defer h.RUnlock()
	_, _ = w.Write(h.contents[first:])
}

// A file with no index, or on a host without Range, arrives in pieces, and each load is a race with the seek. On every
// other load the piece that holds the moment is kept back until the page has a picture, so that both orders are tried.
func TestReloadingGivesTheSameStep(t *testing.T) {
	const reloads, seconds, clock = 20, 76.69, `^01:16\.690`
	want := readRecording(t, chat(t, ".jsonl")).at(seconds).step
	public := site(t, "public")
	browserContext(t) // before the subtests, which run at once
	for _, extension := range []string{".jsonl", ".jsonl.gz", ".jsonl.zst"} {
		contents := must(os.ReadFile(chat(t, extension)))
		for hostKind, ranges := range map[string]bool{"with Range": true, "without Range": false} {
			t.Run(extension+" "+hostKind, func(t *testing.T) {
				t.Parallel()
				h := &haltingHost{contents: contents, ranges: ranges}
				server := httptest.NewServer(h)
				t.Cleanup(server.Close)
				b := newTab(t)
				b.resize(1366, 650)
				b.visit(fmt.Sprintf("%s?session=%s/chat%s#t=%v", public, server.URL, extension, seconds))
				reloadWhileHalted := func() {
					h.Lock()
					defer h.Unlock()
					b.do(chromedp.Reload())
					b.shows("#step", `^step [1-9]`)
				}
				for load := range 1 + reloads {
					if load%2 == 1 {
						reloadWhileHalted()
					} else if load > 0 {
						b.do(chromedp.Reload())
					}
					b.shows("#summary", `Requests\s+240\b`) // so the whole file has been read
					b.shows("#time", clock)
					b.until(func() string {
						got := int(number(b.shows("#step", stepPattern)[1]))
						return unless(got == want, fmt.Sprintf("reload %d shows step %d, and the file has %d", load, got, want))
					})
				}
			})
		}
	}
}
