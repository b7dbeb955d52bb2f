package browsertests

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func TestPlayground(t *testing.T) {
	const markup = "<b>one</b> two six"
	b := newTab(t)
	b.resize(1280, 720)
	b.visit(site(t, "public") + "#mode=playground")
	b.shows("#caption", "^A's prompt is new")
	b.snap("playground")
	b.click("^Send$")
	b.shows("#totals", "^8 of 20 tokens hit")
	b.shows(".playground-goals .done", "^Get a cache hit")
	b.snap("playground-hit")
	b.fill("[name=prompt]", markup+kb.Enter)
	b.click("^Send a burst$")
	b.choose("Pool size", "16")
	b.stageSays("^16 blocks")
	b.snap("playground-burst")
	eval[bool](b, "(document.activeElement.blur(), true)")
	b.press(kb.End)
	b.shows(".playground-score", "^4 of 4")
	b.find("button", "^Play$", 0, 0)
	totals := b.text("#totals")
	b.until(func() string {
		return unless(b.parameter("pool") == "16" && number(b.parameter("t")) > 20, "the address lags")
	})

	b.do(chromedp.Reload())
	b.shows("#totals", "^"+totals+"$")
	if typed := eval[string](b, `document.querySelector("[name=prompt]").value`); typed != markup {
		t.Errorf("after a reload the field holds %q", typed)
	}
	b.click("goals")
	b.shows("#story", "is preempted")
	b.snap("playground-story")
}

// crowdThePlayground sends a burst and twenty quick prompts on a phone, and holds the page to its screen.
func crowdThePlayground(t *testing.T, width, height int64, theme string) {
	b := newTab(t)
	b.resize(width, height)
	b.prefer("prefers-color-scheme", theme)
	b.visit(site(t, "public") + "#mode=playground")
	fits := func(moment string) {
		t.Helper()
		faults := eval[[]string](b, `(() => {
			const faults = [], box = (e) => e.getBoundingClientRect();
			for (const e of document.querySelectorAll("html, #caption, #sent, .playground :is(button, select, input)")) {
				if (!e.checkVisibility()) continue;
				const name = e.id || e.ariaLabel || e.innerText.slice(0, 30), isControl = e.matches("button, select, input");
				const overflows = !e.matches("input") && (e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1);
				if (overflows || box(e).bottom > innerHeight + 1 || box(e).right > innerWidth + 1) faults.push(name + " is cut off");
				if (isControl && Math.min(box(e).width, box(e).height) < 44) faults.push(name + " is under 44 px");
			}
			for (const e of document.querySelectorAll(".theatre *")) {
				const hasText = [...e.childNodes].some((n) => n.nodeType === Node.TEXT_NODE && n.data.trim());
				if (hasText && e.checkVisibility() && parseFloat(getComputedStyle(e).fontSize) < 11) faults.push(e.innerText + " is under 11 px");
			}
			const picture = box(document.querySelector(".stage canvas")).height;
			if (picture < innerHeight / 2) faults.push("the picture is " + picture + " px high");
			return faults;
		})()`)
		if len(faults) > 0 {
			t.Errorf("%s: %q", moment, faults)
		}
		b.snap(fmt.Sprintf("playground-%d-%s-%s", width, theme, moment))
	}
	b.shows("#caption", "^A's prompt is new")
	fits("first")
	b.click("^Send a burst$")
	b.shows("#caption", "has to wait")
	fits("burst")
	send := b.find("button", "^Send$", 0.5, 0.5)
	for range 20 {
		b.clickAt(send)
	}
	b.choose("Speed", "50")
	b.shows("#totals", "^[^·]* of 261 tokens hit") // the first prompt, the burst's 51 and twenty of 10
	b.find("button", "^Play$", 0, 0)
	fits("end")
	if problem := b.text("#problem, .failure"); problem != "(absent)" {
		t.Error(problem)
	}
}

func TestThePlaygroundOnTheSmallestPhone(t *testing.T) { crowdThePlayground(t, 375, 553, "dark") }

func TestGallery(t *testing.T) {
	b := newTab(t)
	b.resize(1280, 720)
	b.visit(site(t, "public") + "#mode=gallery")
	b.shows("#examples", `(?s)real chats\s+recorded.*real vLLM scheduler\s+recorded`)
	b.until(func() string {
		blank := eval[int](b, `[...document.querySelectorAll(".exhibit canvas")].filter((c) =>
			!c.width || !c.getContext("2d").getImageData(0, 0, c.width, c.height).data.some((v) => v)).length`)
		return unless(blank == 0, fmt.Sprint(blank, " cards have no picture"))
	})
	b.snap("gallery")
	b.clickAt(b.find(".exhibit", "real chats", 0.5, 0.3))
	b.shows("#caption", "^A real chat request")
	b.shows(".theatre", "CPU with no GPU")
}
