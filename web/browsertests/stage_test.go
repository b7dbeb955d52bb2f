package browsertests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

type cue struct{ Title, Caption, View string }

func cuesOf(t testing.TB, recording []byte) (cues []cue) {
	for line := range bytes.Lines(recording) {
		var e struct{ Payload cue }
		if bytes.HasPrefix(line, []byte(`{"type":"cue"`)) {
			check(t, json.Unmarshal(line, &e))
			cues = append(cues, e.Payload)
		}
	}
	return cues
}

func (b *tab) stageSays(pattern string) {
	b.t.Helper()
	b.find(".stage canvas", pattern, 0, 0)
}

func TestArrival(t *testing.T) {
	b := open(t, site(t, "public"))
	b.shows("#caption", "(?s)This is an LLM server.*stays in this browser")
	b.stageSays("A: prefill")
	b.stageSays("A: decode") // it plays by itself
	b.snap("arrival")
	b.click("^Gallery$")
	b.shows("dialog[open]", `(?s)production size\s+simulated.*real vLLM scheduler\s+recorded`)
	b.snap("gallery")
	b.click("real vLLM")
	b.shows(".top .badge", "^recorded$")
}

// Every stop of the tour shows its scene's own caption, whole. With KVREEL_SCREENSHOTS it is pictured in every setting.
func TestTour(t *testing.T) {
	type setting struct {
		width, height int64
		theme         string
	}
	settings := []setting{{1280, 720, "dark"}, {390, 844, "light"}}
	if os.Getenv("KVREEL_SCREENSHOTS") != "" {
		settings = append(settings, setting{1280, 720, "light"}, setting{390, 844, "dark"}, setting{1920, 1080, "dark"}, setting{1920, 1080, "light"})
	}
	pictures := map[string]string{"A hit": "shared", "Eviction": "evicted", "Preemption": "preempted", "The first chunk": "prefill", "Cached blocks linger": "cached"}
	for _, s := range settings {
		t.Run(fmt.Sprint(s.width, "-", s.theme), func(t *testing.T) {
			b := newTab(t)
			b.resize(s.width, s.height)
			b.prefer("prefers-color-scheme", s.theme, "prefers-reduced-motion", "reduce") // which goes straight to each cue
			b.visit(site(t, "public"))
			b.click("Take the tour")
			pictured := 0
			for i, scene := range []string{"paging", "chunked-prefill", "continuous-batching", "prefix-sharing", "eviction", "preemption", "long-prompt", "burst"} {
				for j, cue := range cuesOf(t, kvreel(t, "demo", scene)) {
					b.shows("#caption", "^"+regexp.QuoteMeta(cue.Title)+`\s+`+regexp.QuoteMeta(cue.Caption)+"$")
					if colour, ok := pictures[cue.Title]; ok {
						b.paints("stage", colour, 0.0005, 0.5)
						pictured++
					}
					if !eval[bool](b, `[document.documentElement, caption, document.querySelector("h1")].every((e) => e.scrollHeight <= e.clientHeight + 1 && e.scrollWidth <= e.clientWidth + 1)`) {
						t.Errorf("%s, %q does not fit", scene, cue.Title)
					}
					b.snap(fmt.Sprintf("tour-%d-%s-%d%d", s.width, s.theme, i+1, j+1))
					b.press(kb.PageDown)
				}
			}
			b.shows("h1", "^Playground$")
			if got := eval[string](b, "document.documentElement.dataset.theme"); got != s.theme || pictured != len(pictures) {
				t.Errorf("the theme is %s, and %d of %d pictures were checked", got, pictured, len(pictures))
			}
		})
	}
}

func TestAClickerPlaysUpToTheNextCue(t *testing.T) {
	cues := cuesOf(t, kvreel(t, "demo", "preemption"))
	b := open(t, site(t, "public")+"#mode=stage&scene=preemption&t=8")
	b.shows("#caption", cues[1].Title)
	b.press(kb.PageDown)
	b.find("button", "^Pause$", 0, 0)
	b.shows("#caption", "^"+cues[2].Title)
	b.find("button", "^Play$", 0, 0)
	b.stageSays("B: preempted, 0 blocks")
	b.press(kb.PageUp)
	b.shows("#caption", cues[1].Title)
	b.stageSays(`B: decode, blocks \d`)

	b.link("#mode=tour&scene=preemption&t=8") // it also works with the menu of scenes focused
	b.find("select", "Scene", 0, 0)
	eval[bool](b, `(document.querySelector("select").focus(), true)`)
	b.press(kb.PageDown)
	b.shows("#caption", "^"+cues[2].Title)
	b.click("^Share$")
	b.click("Save as PNG")
	b.download("preemption.png")
}

// toWorkbench waits for the new layout, since the stage has buttons of the same names in other places.
func (b *tab) toWorkbench() {
	b.t.Helper()
	b.click("^Workbench$")
	b.find("button", "^Stage$", 0, 0)
}

func TestLinksOpenWhatWasOnScreen(t *testing.T) {
	b := open(t, site(t, "public"))
	b.toWorkbench()
	b.click("^Pause$")
	paused := number(b.shows("#time", `^00:(\d\d\.\d{3})$`)[1])
	b.until(func() string {
		named := eval[float64](b, `Number(new URLSearchParams(location.hash.slice(1)).get("t"))`)
		return unless(math.Abs(named-paused) < 0.001, "the address names another time")
	})
	open(t, eval[string](b, "location.href")).shows("#time", "^"+regexp.QuoteMeta(b.text("#time"))+"$")

	b.link("#mode=playground")
	b.shows("h1", "Playground")
	b.toWorkbench()
	b.click("^Share$")
	b.shows("dialog[open]", "a link cannot open it")
	b.click("Close")
	b.click("^Stage$")
	b.find("button", "Send twice", 0, 0)
}

func TestPlayground(t *testing.T) {
	b := open(t, site(t, "public")+"#mode=playground")
	b.shows(".note", "stand-ins")
	b.fill("[name=prompt]", "one two six ten red tan sky sea end"+kb.Enter)
	b.stageSays("A: decode")
	b.shows("#totals", "^0 of 9 prompt tokens came from the cache")
	b.click("^Send$")
	b.shows("#totals", "^8 of 18 prompt tokens came from the cache")
	b.snap("playground")
	b.click("Send a burst")
	b.stageSays("F: |G: ")
	b.snap("playground-burst")
	b.choose("Pool size", "8")
	b.stageSays("^8 blocks")
	eval[bool](b, "(document.activeElement.blur(), true)")
	b.press(kb.End)
	b.shows("#totals", `[1-9]\d* blocks evicted`)
}
