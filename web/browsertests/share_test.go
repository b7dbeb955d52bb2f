package browsertests

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// openOffline opens a file from disk with the network off. The test fails if the page asks for anything.
func openOffline(t *testing.T, path string) *tab {
	b := newTab(t)
	must(chromedp.Call(b.ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
		MatchedNetworkConditions: []*network.Conditions{{Offline: true}},
	}))
	t.Cleanup(func() {
		b.mu.Lock()
		defer b.mu.Unlock()
		if len(b.requests) > 0 {
			t.Errorf("the single file asked for %v", b.requests)
		}
	})
	b.visit("file://" + path)
	return b
}

// dragOut presses at a point and lets go in the window's corner, as selecting text past a form's edge does.
func (b *tab) dragOut(from *point) {
	b.t.Helper()
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, from.X, from.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, 2, 2, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}

func (b *tab) addCue(title string) {
	b.t.Helper()
	b.press("c")
	b.until(func() string {
		return unless(eval[string](b, `document.activeElement.name ?? ""`) == "cue-title", "the new cue's title has not got the keyboard")
	})
	b.fill("[name=cue-title]", title)
	b.fill("[name=cue-caption]", "About "+title+kb.Enter)
	b.shows("#caption", "About "+title)
}

func TestCuesAreSavedWithACopy(t *testing.T) {
	file := thrashing(t)
	original := must(os.ReadFile(file))
	b := open(t, site(t, "public"))
	b.pick(file)
	b.shows("#summary", `Requests\s+240`)
	for i, title := range []string{"early", "wrong", "late"} {
		b.link(fmt.Sprintf("#step=%d&req=%d&zoom=%d&tab=cues", 400*(i+1), 5+i, i+1))
		b.shows("#step", fmt.Sprintf("^step %s ", []string{"400", "800", "1,200"}[i]))
		b.addCue(title)
	}
	b.snap("cues")
	b.click("wrong")
	b.shows(".editor-cue", "^Cue 2 of 3")
	b.click("^Remove$")
	b.shows(".talk-cues", `^1\s+early\s+.*\s+2\s+late\s+.*$`)
	b.click("early")
	b.fill("[name=cue-title]", "first")
	b.dragOut(b.find("[name=cue-title]", "", 0.9, 0.5))
	b.press(kb.Escape)
	b.shows("#caption", "^first About early")
	eval[bool](b, "(confirm = (text) => !(asked = text), true)")
	b.pick(twoRequests(t)) // which must ask first, and is told no
	b.until(func() string {
		return unless(strings.Contains(eval[string](b, `globalThis.asked ?? ""`), "not been saved"), "it did not ask")
	})
	b.click("^Save a copy$")
	b.shows("#notice", "2 captions")
	saved := b.download("chat-copy.jsonl.zst")
	kvreel(t, "check", saved)
	want := []cue{{"first", "About early", "order=id"}, {"late", "About late", "order=id&zoom=3"}}
	if got := cuesOf(t, kvreel(t, "convert", saved, "-o", "-")); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("the copy has cues %v, not %v", got, want)
	}
	if !bytes.Equal(original, must(os.ReadFile(file))) {
		t.Error("the original has changed")
	}

	b.click("^Share$")
	b.dragOut(b.find("h2", "Share", 0.02, 0.5)) // which closes no dialog
	b.snap("share")
	b.click("one HTML file")
	b.shows("#notice", `chat\.html\. It contains no prompt texts, no pieces of output text, 240 request ids, 2 captions`)
	talk := openOffline(t, b.download("chat.html"))
	talk.shows("#caption", "^first")
	talk.find("button", "^Play$", 0, 0)
	talk.link("#mode=stage&t=0")
	talk.find(".theatre", "", 0, 0)
	talk.press(kb.PageDown)
	talk.shows("#caption", `first\s+About early`)
	talk.snap("stage-large")
}

func TestSingleFile(t *testing.T) {
	b := openOffline(t, made(t, "demo.html", "site", "--single-file", twoRequests(t)))
	b.shows("#caption", "^"+cuesOf(t, kvreel(t, "convert", twoRequests(t), "-o", "-"))[0].Title)
	b.find("button", "^Play$", 0, 0)
	b.link("#step=8&req=2")
	b.shows("#prompt", "hit, filled by A")

	b.click("^Share$") // it can make another, without its text
	b.click("Strip text and ids")
	b.click("one HTML file")
	b.shows("#notice", "no prompt texts, no pieces of output text, no request ids")
	bare := openOffline(t, b.download("demo.html"))
	bare.link("#step=8&req=2")
	bare.shows("#prompt", "hit, filled by r-1")
	bare.shows("#detail .fold:last-child", "^Its whole life") // and not its text
}

func TestEmbedInASandbox(t *testing.T) {
	demo := twoRequests(t)
	site(t, "small", demo)
	made(t, "demo.html", "site", "--single-file", demo)
	for name, source := range map[string]string{"site": "/cors/small/", "single file": "demo.html"} {
		t.Run(name, func(t *testing.T) {
			write(t, "blog.html", []byte(`<!doctype html><link rel="icon" href="data:,"><iframe sandbox="allow-scripts" width="900" height="500" src="`+
				source+`#embed=1&panels=timeline,pool&autoplay=1&loop=1&speed=10"></iframe>`))
			b := newTab(t)
			// The frame has an origin of its own, so it has to tell its parent what it shows.
			b.inject(`if (top === self) { seen = []; onmessage = (e) => seen.push(e.data) } else setInterval(() => top.postMessage(
				origin + " " + [...document.querySelectorAll("section")].map((e) => e.id) + " " + document.getElementById("step")?.innerText, "*"), 30)`)
			b.visit(host() + "/some/project/blog.html")
			b.until(func() string {
				seen := strings.Join(eval[[]string](b, "seen"), "\n")
				return unless(regexp.MustCompile(`(?s)null timeline,pool step 1\d of 20.*null timeline,pool step \d of 20`).MatchString(seen), "it does not loop:\n"+seen[max(len(seen)-300, 0):])
			})
			b.snap("embed")
		})
	}
}

func TestAnEmbedHasRoomAndCanBePaused(t *testing.T) {
	b := open(t, site(t, "small", twoRequests(t))+"#embed=1&t=8")
	for i, c := range []struct {
		width, height int64
		view          string
		least         map[string]float64 // the height of a canvas that is within the frame
	}{
		{960, 540, "", map[string]float64{"pool": 120, "lanes": 70, "overview": 50}},
		{360, 400, "", map[string]float64{"pool": 90, "overview": 30}},
		{360, 400, "panels=pool", map[string]float64{"pool": 200}},
		{960, 540, "panels=pool,detail", map[string]float64{"pool": 300}},
		{960, 540, "mode=stage", map[string]float64{"stage": 300}},
		{360, 400, "mode=stage", map[string]float64{"stage": 170}},
	} {
		b.resize(c.width, c.height)
		b.link(fmt.Sprintf("#embed=1&autoplay=1&speed=0.05&t=8.%d&%s", i, c.view))
		for kind, least := range c.least {
			b.until(func() string {
				height := eval[float64](b, `(() => {
					const r = document.querySelector("." + %s + " canvas")?.getBoundingClientRect();
					return r && r.right <= innerWidth ? Math.min(r.bottom, innerHeight) - r.top : 0;
				})()`, kind)
				return unless(height >= least, fmt.Sprintf("at %d × %d with %q, the %s has %g pixels", c.width, c.height, c.view, kind, height))
			})
		}
		b.snap(fmt.Sprint("embed-", c.width, "-", c.view))
		b.click("^Pause$")
		b.find("button", "^Play$", 0, 0)
		if eval[float64](b, `scrollX + scrollY`) > 0 {
			t.Errorf("at %d × %d with %q, Pause is out of sight", c.width, c.height, c.view)
		}
	}
}
