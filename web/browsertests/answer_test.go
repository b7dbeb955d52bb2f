package browsertests

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
)

// inSight returns the middles of the elements that lie wholly in the window and in every box that clips them. It scrolls nothing.
func (b *tab) inSight(selector string) []*point {
	b.t.Helper()
	return eval[[]*point](b, `[...document.querySelectorAll(%s)].filter((e) => {
		const r = e.getBoundingClientRect(), boxes = [new DOMRect(0, 0, innerWidth, innerHeight)];
		for (let parent = e.parentElement; parent; parent = parent.parentElement) {
			if (parent.scrollTop > 0) return false;
			if (getComputedStyle(parent).overflowY !== "visible" || parent.matches("section")) boxes.push(parent.getBoundingClientRect());
		}
		return r.height > 0 && boxes.every((box) => r.top >= box.top - 1 && r.bottom <= box.bottom + 1 && r.left >= box.left - 1 && r.right <= box.right + 1);
	}).map((e) => e.getBoundingClientRect()).map((r) => ({X: r.x + r.width / 2, Y: r.y + r.height / 2}))`, selector)
}

// sees waits until an element is in sight, and returns the first that is.
func (b *tab) sees(selector string) (at *point) {
	b.t.Helper()
	b.until(func() string {
		if found := b.inSight(selector); len(found) > 0 {
			at = found[0]
		}
		return unless(at != nil, "no "+selector+" is in sight without scrolling")
	})
	return at
}

func TestTheWorstRequestsCauseIsOneClickAwayOnALaptop(t *testing.T) {
	const recording = "../gallery/vllm.jsonl.zst"
	var report struct {
		Top []struct{ Name string } `json:"top_requests"`
	}
	check(t, json.Unmarshal(kvreel(t, "report", recording, "--json"), &report))
	worst := report.Top[0].Name
	sentence := regexp.MustCompile(`(?s)It took .*?\.\n`).Find(kvreel(t, "report", recording, "--request", worst))
	wanted := "^" + regexp.MustCompile(`\s+`).ReplaceAllString(regexp.QuoteMeta(string(sentence[:len(sentence)-1])), " ") + "$"

	b := newTab(t)
	b.resize(1366, 650)
	b.visit(site(t, "public") + "#mode=workbench")
	b.openExhibit("The real vLLM scheduler")
	b.shows("#detail", "48 requests")
	b.shows("#advice", "Compare")
	b.snap("answer-findings")
	b.clickAt(b.sees("#slow-requests button"))

	b.shows("#detail h2", "^"+worst+"$")
	b.shows("#answer", wanted)
	b.shows("#causes .reason", "behind .* which had no blocks")
	b.shows("#waiting", worst+`\s+behind`)
	b.shows("#effect", "This request's TTFT")
	for _, selector := range []string{"#answer", "#causes .reason:first-child", "#prompt", "#effect", "#running button", "#waiting button"} {
		b.sees(selector)
	}
	b.snap("answer-request")

	places := func() string {
		return fmt.Sprint(eval[[]float64](b, `["answer", "prompt", "effect"].map((id) => document.getElementById(id).getBoundingClientRect().top)`))
	}
	before := places()
	b.press(" ")
	b.shows("#status", "^decode")
	if after := places(); after != before {
		t.Errorf("playing moved the answer from %s to %s", before, after)
	}
}

func TestAnotherRequestOpensAtItsAnswer(t *testing.T) {
	b := newTab(t)
	b.resize(1366, 650)
	b.visit(site(t, "public") + "#scene=vllm&t=5&req=25")
	b.shows("#effect", "Compare")
	b.click("^Its whole life")
	other := b.shows("#life .parties button", `Show (\S+)`)[1]
	b.click("^Show " + other + "$")
	b.shows("#detail h2", "^"+other+"$")
	b.shows("#effect", "Compare")
	b.sees("#answer")
}

func TestASelectedRequestComesIntoSight(t *testing.T) {
	file := made(t, "queue.jsonl.zst", "simulate", "gen:system-prompt,requests=40,rate=10000,output=50", "--num-blocks", "900", "--max-num-seqs", "2")
	b := open(t, site(t, "queue", file)+"#step=10&req=35&tab=table")
	b.shows("#waiting [aria-pressed=true]", "^req-34")
	inSight(b, "#waiting [aria-pressed=true]", 1)
	b.resize(390, 844)
	b.clickAt(b.find("#table tbody button", "^req-1$", 0.5, 0.5))
	b.shows("#detail h2", "^req-1$")
	inSight(b, "#answer", 1)
}
