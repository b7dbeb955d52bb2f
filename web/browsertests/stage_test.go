package browsertests

import (
	"bytes"
	"encoding/json"
	"math"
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
	b.stageSays("A: decode")
	b.stageSays("B: decode") // it plays by itself
	b.snap("arrival")
	b.click("^Gallery$")
	b.click("real vLLM")
	b.shows(".top .badge", "^recorded$")
}

func TestAClickerPlaysUpToTheNextCue(t *testing.T) {
	cues := cuesOf(t, kvreel(t, "demo", "preemption"))
	b := open(t, site(t, "public")+"#mode=stage&scene=preemption&t=8")
	b.shows("#caption", cues[0].Title)
	b.press(kb.PageDown)
	b.find("button", "^Pause$", 0, 0)
	b.shows("#caption", "^"+cues[1].Title)
	b.find("button", "^Play$", 0, 0)
	b.stageSays("B: preempted, 0 blocks")
	b.press(kb.PageUp)
	b.shows("#caption", cues[0].Title)
	b.stageSays(`B: decode, blocks \d`)

	b.link("#mode=tour&scene=preemption&t=8") // it also works with the menu of scenes focused
	b.find("select", "Scene", 0, 0)
	eval[bool](b, `(document.querySelector("select").focus(), true)`)
	b.press(kb.PageDown)
	b.shows("#caption", "^"+cues[1].Title)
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
	b.shows("dialog[open]", "The link holds the text that you have typed")
	b.click("Close")
	b.click("^Stage$")
	b.find("button", "Send twice", 0, 0)
}
