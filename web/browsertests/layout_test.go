package browsertests

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

type frameBox struct{ X, Y, Width, Height float64 }

func (b *tab) frameOf(selector string) frameBox {
	b.t.Helper()
	return eval[frameBox](b, `(({x, y, width, height}) => ({x, y, width, height}))(document.querySelector(%s)?.getBoundingClientRect() ?? new DOMRect())`, selector)
}

// measures waits until an element has a width and a height, within a pixel. A negative one may be any.
func (b *tab) measures(selector string, width, height float64) {
	b.t.Helper()
	b.until(func() string {
		got := b.frameOf(selector)
		fits := (width < 0 || math.Abs(got.Width-width) <= 1) && (height < 0 || math.Abs(got.Height-height) <= 1)
		return unless(fits, fmt.Sprintf("%s is %v × %v, not %v × %v", selector, got.Width, got.Height, width, height))
	})
}

func TestPanelsResizeCollapseAndFill(t *testing.T) {
	b := newTab(t)
	b.resize(1366, 650)
	b.visit(site(t, "chat", thrashing(t)) + "#t=40")
	b.shows("#step", "^step ")
	all, inspector, tabs := b.frameOf(".columns"), b.frameOf("#detail"), b.frameOf("#requests")
	if inspector.Height != all.Height {
		t.Errorf("the inspector is %v high, of %v", inspector.Height, all.Height)
	}

	grip := b.find("[data-divider=detail]", "", 0.5, 0.5)
	b.do(chromedp.DragAndDropXY(grip.X, grip.Y, grip.X-120, grip.Y, 4))
	b.measures("#detail", inspector.Width+120, -1)
	eval[bool](b, `(document.querySelector("[data-divider=requests]").focus(), true)`)
	b.press(kb.ArrowUp + kb.ArrowUp)
	b.measures("#requests", -1, tabs.Height+0.04*all.Height)
	b.shows("#time", `^00:40\.000`) // the arrows were the divider's

	// Without its character, which a real keyboard's cancelled keydown suppresses, and which would press the next focus.
	must(chromedp.Call(b.ctx, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "rawKeyDown", Key: "Enter"}))
	b.measures("#requests", -1, 28)
	b.snap("collapsed")
	b.press(kb.Enter) // the focus has moved to the button that is left
	b.measures("#requests", -1, tabs.Height+0.04*all.Height)
	b.click("^Collapse Scheduler$")
	b.measures("#scheduler", 28, -1)

	b.click("^Fill the window with Block pool$")
	b.measures("#pool", all.Width, all.Height)
	b.paints("pool", "used", 0.02, 1)
	b.snap("filled")
	b.press(kb.Escape + "t")
	b.measures("#detail", inspector.Width+120, -1)

	b.visit(site(t, "small", twoRequests(t)) + "#step=8")
	b.measures("#detail", inspector.Width+120, -1)
	b.measures("#scheduler", 28, -1)
	if theme := eval[string](b, `document.documentElement.dataset.theme`); theme != "light" {
		t.Errorf("the theme is %s", theme)
	}
	for _, title := range []string{"Timeline", "Block pool", "Requests"} {
		b.click("^Collapse " + title + "$")
		b.find(".expand", "^"+title+"$", 0, 0)
	}
	b.measures("#timeline", 220, 28)
	b.snap("all-collapsed")
	b.click("^Block pool$")
	b.click("^One step on$")
	b.shows("#step", "^step 9 ")
	b.snap("timeline-collapsed")
	b.resize(390, 844)
	b.measures("#timeline", -1, 36)
	b.snap("timeline-collapsed-phone")
}

// frames returns the place of every panel, heading, picture and list.
func (b *tab) frames() map[string]string {
	return eval[map[string]string](b, `Object.fromEntries([...document.querySelectorAll(
		"section[id], section:not(#detail) :is(h2, h3, canvas, .list, .legend, .transport > :is(button, select, span))")].map((e, i) => {
			const r = e.getBoundingClientRect();
			return [i + " " + e.closest("section").id + " " + e.tagName + "." + e.className + "#" + e.id, Math.round(r.x) + "," + Math.round(r.y)];
		}))`)
}

func TestTheWorkbenchFitsItsWindowAndNothingMoves(t *testing.T) {
	for _, pool := range []struct {
		blocks  int
		args    []string
		moments []string // the last is busy
	}{
		{64, []string{"gen:chat,sessions=12,turns=3,rate=20,think=0.3,system=48,input=40,output=60", "--max-num-seqs", "6", "--max-model-len", "900"}, []string{"t=0", "t=99", "t=0.7&req=9"}},
		{2000, []string{"gen:chat,sessions=60,turns=3,rate=40,think=1"}, []string{"t=0", "t=99", "t=1.5&req=40"}},
		{100_000, []string{"gen:system-prompt,requests=500,prompts=40,system=2048,input=3000,output=120,rate=40", "--max-num-seqs", "128"}, []string{"t=0", "t=999", "t=40&req=300"}},
	} {
		t.Run(strconv.Itoa(pool.blocks), func(t *testing.T) {
			name := fmt.Sprint("fit-", pool.blocks)
			b := open(t, site(t, name, made(t, name+".jsonl.zst", slices.Concat([]string{"simulate", "--num-blocks", strconv.Itoa(pool.blocks)}, pool.args)...))+"#t=0")
			b.shows("#summary", "TTFT")
			for _, size := range [][2]int64{{1366, 650}, {1920, 1080}, {390, 844}} {
				b.resize(size[0], size[1])
				var first map[string]string
				for _, moment := range pool.moments {
					clock := b.text("#time")
					b.link(moment)
					if first != nil {
						b.until(func() string { return unless(b.text("#time") != clock, "the clock has not moved") })
					}
					eval[bool](b, `new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))`)
					now := b.frames()
					if first == nil {
						first = now
					}
					for _, key := range slices.Sorted(maps.Keys(first)) {
						if now[key] != first[key] {
							t.Errorf("at %v, #%s has moved %s from %s to %s", size, moment, key, first[key], now[key])
						}
					}
				}
				b.shows("#running", "decode")
				page := eval[frameBox](b, `({width: document.documentElement.scrollWidth, height: document.documentElement.scrollHeight})`)
				if page.Width > float64(size[0]) || (size[0] > 1000 && page.Height > float64(size[1])) {
					t.Errorf("at %v the page is %v × %v", size, page.Width, page.Height)
				}
				for _, theme := range []string{"light", "dark"} {
					b.prefer("prefers-color-scheme", theme)
					b.snap(fmt.Sprint(name, "-", size[0], "-", theme))
				}
			}
		})
	}
}
