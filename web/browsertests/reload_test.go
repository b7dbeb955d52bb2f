//go:build browsers

package browsertests

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"
)

// A file with no index, or on a host without Range, arrives in pieces, so each load is a new race with the seek.
func TestReloadingGivesTheSameStep(t *testing.T) {
	const reloads, seconds, clock = 20, 76.69, `^01:16\.690`
	want := readRecording(t, chat(t, ".jsonl")).at(seconds).step
	public := site(t, "public")
	browserContext(t) // before the subtests, which run at once
	for _, extension := range []string{".jsonl", ".jsonl.gz", ".jsonl.zst"} {
		name := filepath.Base(chat(t, extension))
		for hostKind, folder := range map[string]string{"with Range": "/some/project/", "without Range": "/plain/"} {
			t.Run(name+" "+hostKind, func(t *testing.T) {
				t.Parallel()
				b := newTab(t)
				b.resize(1366, 650)
				b.visit(fmt.Sprintf("%s?session=%s%s#t=%v", public, folder, name, seconds))
				for load := range 1 + reloads {
					if load > 0 {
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
