package browsertests

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// queued returns a site whose 100,000 blocks fill up while a queue of hundreds builds and drains.
func queued(t *testing.T) string {
	return site(t, "queued", made(t, "queued.jsonl.zst", "simulate", "gen:system-prompt,requests=300,prompts=10,system=512,input=6000,output=20,rate=25",
		"--num-blocks", "100000", "--max-num-seqs", "16"))
}

func TestThePoolAndTheSchedulerHoldStillOnALaptop(t *testing.T) {
	// The numbers in the meters are set against the right edge, so there it is the box that must stay.
	const places = `JSON.stringify([...document.querySelectorAll(
		"#pool :is(select, canvas, .sample-key), #scheduler :is(.heading > *, .meters > *, .stop, .list-heading > *, .list)")].
		map((e) => e.getBoundingClientRect()).map((r) => [r.x, r.y, r.width, r.height].map(Math.round)))`
	const wholeRows = `((list) => [...list.querySelectorAll("button")].
		filter((row) => row.getBoundingClientRect().bottom <= list.getBoundingClientRect().bottom + 1).length)(document.getElementById(%s))`
	b := newTab(t)
	b.resize(1366, 650)
	b.visit(queued(t) + "#t=12")
	b.shows("#pool option", `grouped by owner \(auto\)`)
	b.shows("#scheduler", `Waiting \d\d\d\b`)
	b.shows("#progress", "absent")
	for _, list := range []string{"running", "waiting"} {
		if rows := eval[int](b, wholeRows, list); rows < 3 {
			t.Errorf("%s shows %d whole rows", list, rows)
		}
	}
	if eval[bool](b, `counts.scrollHeight > counts.clientHeight + 1`) {
		t.Error("a part of the legend is out of sight")
	}
	busy := eval[string](b, places)
	for _, moment := range []struct{ link, counts string }{{"#step=1", `cached, idle 0\b`}, {"#t=1e9", `in use 0\b`}} {
		b.link(moment.link)
		b.shows("#counts", moment.counts)
		if now := eval[string](b, places); now != busy {
			t.Errorf("at %s the parts are at\n%s\nand under load at\n%s", moment.link, now, busy)
		}
	}
}

func TestAnArrowStepsAfterAClickOnABlock(t *testing.T) {
	b := open(t, site(t, "small", twoRequests(t))+"#step=8")
	b.shows("#step", "^step 8 ")
	b.clickAt(b.find(".pool canvas", "", 0.45, 0.2))
	block := int(number(b.shows("#detail h2", `^Block (\d+)$`)[1]))
	for _, step := range []string{"9", "10"} { // the first key makes a browser show the focus
		b.press(kb.ArrowRight)
		b.shows("#step", "^step "+step+" ")
		b.shows("#detail h2", fmt.Sprint("^Block ", block, "$"))
	}

	eval[any](b, `document.querySelector("#pool .window-controls button:last-child").focus()`)
	b.press(kb.Tab + kb.ArrowRight)
	b.shows("#detail h2", fmt.Sprint("^Block ", block+1, "$"))
	b.shows("#step", "^step 10 ")
}
