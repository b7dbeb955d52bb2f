package browsertests

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

var tourScenes = []string{
	"kv-cache", "slabs", "paging", "continuous-batching", "chunked-prefill", "long-prompt", "prefix-sharing", "eviction", "preemption", "production",
}

// tourWindow is a window's size, and the least that the picture must get of it, which is where the plain Go tests hold
// the captions to it.
type tourWindow struct{ width, height, pictureWidth, pictureHeight int64 }

var (
	tourLaptop = tourWindow{1280, 720, 1220, 470}
	tourPhones = []tourWindow{{375, 553, 359, 285}, {390, 844, 374, 540}, {360, 640, 344, 370}, {430, 740, 414, 470}}
)

// captionPatterns returns what #caption must match at each stop of a scene.
func captionPatterns(t *testing.T, scene string) (patterns []string) {
	for _, cue := range cuesOf(t, must(os.ReadFile(made(t, "scene-"+scene+".jsonl", "demo", scene)))) {
		patterns = append(patterns, "^"+regexp.QuoteMeta(cue.Title)+`\s+`+regexp.QuoteMeta(cue.Caption)+"$")
	}
	return patterns
}

// takeTour goes from the opening loop to the recap with the Enter key alone, and calls visit on each page.
func takeTour(t *testing.T, w tourWindow, theme string, visit func(b *tab, page string)) {
	b := newTab(t)
	b.resize(w.width, w.height)
	b.prefer("prefers-color-scheme", theme, "prefers-reduced-motion", "reduce") // which goes straight to each stop
	b.visit(site(t, "public"))
	b.shows("#next", "^Take the tour$")
	visit(b, "00-intro")
	eval[any](b, `document.querySelector("#next").focus()`)
	for i, scene := range tourScenes {
		for j, caption := range captionPatterns(t, scene) {
			b.press(kb.Enter)
			b.shows("#caption", caption)
			visit(b, fmt.Sprintf("%02d-%d", i+1, j+1))
		}
	}
	b.press(kb.Enter)
	b.shows("#caption", "^Now watch your own engine")
	visit(b, "99-recap")
	if got := eval[string](b, "document.documentElement.dataset.theme"); got != theme {
		t.Errorf("the theme is %s", got)
	}
}

// checkFit holds a page of the tour to its window.
func (w tourWindow) checkFit(b *tab, page string) {
	b.t.Helper()
	faults := eval[[]string](b, `(() => {
		const faults = [], phone = innerWidth < 700, box = (e) => e.getBoundingClientRect();
		const whole = (e) => e.scrollHeight <= e.clientHeight + 1 && e.scrollWidth <= e.clientWidth + 1;
		for (const e of document.querySelectorAll("html, #caption, #next, .tour-choices button, textarea")) {
			if (!whole(e) || box(e).top < 0 || box(e).bottom > innerHeight + 1 || box(e).right > innerWidth + 1) faults.push((e.id || e.tagName) + " is cut off");
		}
		for (const e of document.querySelectorAll(".theatre *")) {
			if (!e.checkVisibility()) continue;
			const name = e.ariaLabel ?? e.innerText, hasText = [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim());
			if (phone && e.matches("button, select, textarea") && Math.min(box(e).width, box(e).height) < 44) faults.push(name + " is under 44 px");
			if (hasText && parseFloat(getComputedStyle(e).fontSize) < 11) faults.push(name + " has text under 11 px");
		}
		const canvas = document.querySelector(".stage canvas");
		if (canvas && (box(canvas).width < %s || box(canvas).height < %s)) faults.push("the picture is " + box(canvas).width + "×" + box(canvas).height);
		if (document.activeElement === document.body) faults.push("nothing has the focus");
		return faults;
	})()`, w.pictureWidth, w.pictureHeight)
	if len(faults) > 0 {
		b.t.Errorf("%s: %q", page, faults)
	}
}

func TestTheTourOnTheSmallestPhone(t *testing.T) {
	takeTour(t, tourPhones[0], "light", tourPhones[0].checkFit)
}

func TestTheTourByMouse(t *testing.T) {
	b := newTab(t)
	b.resize(tourLaptop.width, tourLaptop.height)
	b.visit(site(t, "public"))
	b.click("Take the tour")
	b.shows("#caption", "^A model writes")
	tourLaptop.checkFit(b, "the first stop")
	for _, stop := range []struct{ scene, title, colour string }{
		{"chunked-prefill", "The first chunk", "prefill"}, {"prefix-sharing", "A cache hit", "shared"}, {"prefix-sharing", "Free, but", "cached"},
		{"eviction", "Eviction", "evicted"}, {"preemption", "Preemption", "preempted"},
	} {
		b.choose("Scene", stop.scene)
		b.click(`^Stop \d: ` + stop.title)
		b.shows("#caption", "^"+stop.title)
		b.paints("stage", stop.colour, 0.0001, 0.5)
		tourLaptop.checkFit(b, stop.title)
	}
	b.click("^12$")
	b.shows("#caption", "^No preemption")
	b.stageSays("^12 blocks")
}

// TestTourPictures saves every stop, for a person to look at.
func TestTourPictures(t *testing.T) {
	folder := os.Getenv("KVREEL_SCREENSHOTS")
	if folder == "" {
		t.Skip("KVREEL_SCREENSHOTS is not set")
	}
	for theme, w := range map[string]tourWindow{"dark": tourLaptop, "light": tourPhones[1]} {
		t.Run(fmt.Sprint(w.width), func(t *testing.T) {
			takeTour(t, w, theme, func(b *tab, page string) {
				b.awaitStillPicture()
				w.checkFit(b, page)
				picture := must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))
				check(t, os.WriteFile(filepath.Join(folder, fmt.Sprintf("tour-%d-%s.png", w.width, page)), picture, 0o666))
			})
		})
	}
}

// awaitStillPicture waits until the stage has its answers from the worker, and has asked for no frame for a moment.
func (b *tab) awaitStillPicture() {
	eval[bool](b, `new Promise((resolve) => {
		const request = requestAnimationFrame;
		let asked = true;
		requestAnimationFrame = (callback) => (asked = true, request(callback));
		const timer = setInterval(() => {
			if (!asked && !document.querySelector("[aria-busy=true]")) {
				clearInterval(timer);
				requestAnimationFrame = request;
				resolve(true);
			}
			asked = false;
		}, 120);
	})`)
}
