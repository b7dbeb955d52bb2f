package browsertests

import (
	"fmt"
	"math"
	"net/url"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Heights on the timeline, in pixels over its bottom.
const onRuler, onPlot = 12, 36

// playheadAt goes to a time, and returns where the playhead then is on the timeline.
func playheadAt(b *tab, seconds int, height float64) *point {
	b.t.Helper()
	b.link(fmt.Sprintf("#t=%d", seconds))
	b.shows("#time", fmt.Sprintf(`^%02d:%02d\.000`, seconds/60, seconds%60))
	eval[bool](b, `new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(() => resolve(true))))`)
	return &point{b.find(".overview .playhead", "", 0.5, 0).X, b.find(".overview canvas", "", 0, 1).Y - height}
}

// addressHas waits until a parameter of the address is within a tolerance of a value.
func addressHas(b *tab, name string, want, tolerance float64) {
	b.t.Helper()
	b.until(func() string {
		fragment := strings.TrimPrefix(eval[string](b, "location.hash"), "#")
		got := must(url.ParseQuery(fragment)).Get(name)
		return unless(got != "" && math.Abs(number(got)-want) <= tolerance, fmt.Sprintf("#%s does not have %s=%v", fragment, name, want))
	})
}

func TestNothingInTheTransportMoves(t *testing.T) {
	b := newTab(t)
	b.resize(1366, 650)
	b.visit(site(t, "public") + "#scene=vllm&t=0")
	b.shows("#utc", "UTC$")
	const places = `[...document.querySelectorAll("#timeline :is(.playing > *, .moment > *, .time-zoom, .window-controls, canvas)")]
		.map((e) => { const r = e.getBoundingClientRect(); return [r.x, r.y + r.height / 2, r.width].map(Math.round) }).join(" ")`
	if !eval[bool](b, `document.fonts.ready.then(() => {
		const hint = document.querySelector(".hint"), height = (selector) => document.querySelector(selector).offsetHeight;
		return hint.scrollWidth <= hint.clientWidth && height("#timeline .heading") < 30 && height(".overview canvas") > 64;
	})`) {
		t.Error("the transport and its hint do not fit on one line")
	}
	first := eval[string](b, places)
	for _, c := range []struct{ fragment, selector, pattern string }{
		{"step=9", "#step", "^step 9 "}, {"t=9999", "#step", `^step [\d,]{3}`}, {"t=1&autoplay=1&speed=0.05", "#time", `^00:\d\d\.\d$`}, {"t=2&from=1&to=3&span=5", "#range", "00:01"},
	} {
		b.link("#scene=vllm&" + c.fragment)
		b.shows(c.selector, c.pattern)
		if now := eval[string](b, places); now != first {
			t.Errorf("with %s the timeline's parts are at\n%s\nand not\n%s", c.fragment, now, first)
		}
	}
}

func TestNoTabInheritsThePlayheadsOffset(t *testing.T) {
	b := open(t, site(t, "public")+"#scene=overview&t=12")
	for tab, selector := range map[string]string{"Charts": ".chart canvas", "Cues": `[data-tab="cues"] .editor button`} {
		b.click("^Lanes$")
		b.until(func() string {
			return unless(b.find(".lanes .playhead", "", 0, 0).X > b.find(".lanes canvas", "", 0.3, 0).X, "the lanes' playhead is not at its time")
		})
		b.click("^" + tab + "$")
		b.find(selector, "", 0, 0)
		shifted := eval[[]string](b, `[...document.querySelectorAll("#requests :not(.playhead, .cursor)")].filter((e) => e.style.transform).map((e) => e.outerHTML)`)
		if len(shifted) > 0 {
			t.Errorf("after the lanes, %s has these shifted: %q", tab, shifted)
		}
	}
}

func TestTheTimelineByMouse(t *testing.T) {
	b := open(t, site(t, "chat", thrashing(t))+"#t=1")
	from, to := playheadAt(b, 40, onRuler), playheadAt(b, 60, onRuler)
	b.do(chromedp.DragAndDropXY(from.X, from.Y, to.X, to.Y, 4))
	addressHas(b, "from", 40, 0.3)
	addressHas(b, "to", 60, 0.3)
	whole := eval[float64](b, `+document.querySelector(".overview canvas").ariaValueMax`)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, from.X, from.Y, func(e *input.DispatchMouseEventParams) { e.DeltaX, e.DeltaY = 1, -250*math.Ln2 }))
	addressHas(b, "span", whole/2, 0.5)
	addressHas(b, "left", 20, 0.5)
}

func TestTheTimelineByTouch(t *testing.T) {
	b := newTab(t)
	b.resize(390, 844)
	must(chromedp.Call(b.ctx, emulation.SetTouchEmulationEnabled, emulation.SetTouchEmulationEnabledParams{Enabled: true, MaxTouchPoints: 2}))
	b.visit(site(t, "chat", thrashing(t)) + "#t=1")
	b.shows(".hint", "pinch to zoom$")
	touch := func(kind input.DispatchTouchEventType, fingers ...point) {
		points := []*input.TouchPoint{}
		for i, at := range fingers {
			points = append(points, &input.TouchPoint{X: at.X, Y: at.Y, ID: new(float64(i))})
		}
		must(chromedp.Call(b.ctx, input.DispatchTouchEvent, input.DispatchTouchEventParams{Type: kind, TouchPoints: points}))
	}
	zero, minute := playheadAt(b, 1, onPlot), playheadAt(b, 61, onRuler)
	// swipe moves each finger from one time to another, along the plot or the ruler.
	swipe := func(y float64, times ...[2]float64) {
		for i := range 7 {
			var fingers []point
			for _, ends := range times {
				fingers = append(fingers, point{zero.X + (minute.X-zero.X)*(ends[0]+(ends[1]-ends[0])*float64(i)/6-1)/60, y})
			}
			touch([]input.DispatchTouchEventType{"touchStart", "touchMove"}[min(i, 1)], fingers...)
		}
		touch("touchEnd")
	}
	swipe(zero.Y, [2]float64{10, 50})
	addressHas(b, "t", 50, 1)
	swipe(minute.Y, [2]float64{30, 80})
	addressHas(b, "from", 30, 1)
	addressHas(b, "to", 80, 1)
	swipe(zero.Y, [2]float64{45, 15}, [2]float64{75, 105})
	addressHas(b, "span", eval[float64](b, `+document.querySelector(".overview canvas").ariaValueMax`)/3, 2)
	addressHas(b, "t", 50, 1)
	if eval[bool](b, `document.documentElement.scrollWidth > innerWidth`) {
		t.Error("the page is wider than the phone")
	}
	b.snap("timeline-phone")
}
