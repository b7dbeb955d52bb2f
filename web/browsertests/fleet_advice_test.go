package browsertests

import (
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// keepsWhole checks that a pattern is in an element's text, and that no line breaks within a match.
func (b *tab) keepsWhole(selector, pattern string) {
	b.t.Helper()
	lines := eval[map[string]int](b, `(() => {
		const lines = {}, range = new Range(), texts = document.createTreeWalker(document.querySelector(%s), NodeFilter.SHOW_TEXT);
		for (let text; text = texts.nextNode();) for (const match of text.data.matchAll(new RegExp(%s, "g"))) {
			range.setStart(text, match.index);
			range.setEnd(text, match.index + match[0].length);
			lines[match[0]] = Math.max(lines[match[0]] ?? 0, range.getClientRects().length);
		}
		return lines;
	})()`, selector, pattern)
	if len(lines) == 0 {
		b.t.Errorf("%s has no /%s/", selector, pattern)
	}
	for word, n := range lines {
		if n > 1 {
			b.t.Errorf("%s breaks %q over %d lines", selector, word, n)
		}
	}
}

func TestAFleetsAdviceIsTriedAndCompared(t *testing.T) {
	script := axe(t)
	b := newTab(t)
	b.resize(1366, 650)
	b.prefer("prefers-color-scheme", "dark", "prefers-reduced-motion", "reduce")
	b.inject(script)
	b.visit(site(t, "public"))
	b.pick(must(filepath.Glob(filepath.Join(scattered(t, 3), "*.jsonl*")))...)
	predicted := b.shows("#advice", `Hit rate\s+\S+ → (\S+)`)[1]
	b.shows("#advice", "Busiest replica's share")
	eval[bool](b, `(document.querySelector("#advice").scrollIntoView({block: "end"}), true)`)
	b.keepsWhole("#findings", "--[a-z-]+")
	b.snap("fleet-advice")

	b.clickAt(b.find("[data-kind=scattered_routing] button", "^Worst case", 0.5, 0.5))
	b.shows("#effect", "With vllm-router --policy")
	b.audit("a request under other routing")
	b.snap("fleet-effect")
	b.click("^What if")
	b.shows("dialog", "now recorded")
	b.audit("a run's what-if")
	b.snap("fleet-what-if")

	b.resize(390, 844)
	b.fitsItsWidth("a run's what-if on a phone")
	b.snap("fleet-what-if-phone")
	b.press(kb.Escape)
	eval[bool](b, `(document.querySelector("#effect").scrollIntoView({block: "end"}), true)`)
	b.fitsItsWidth("the effect on a phone")
	b.snap("fleet-effect-phone")

	b.resize(1366, 650)
	b.click("^Compare$")
	b.shows(".pair", "what if")
	b.shows(".shifts", predicted)
	b.keepsWhole("#differences", "[a-z]+")
	b.snap("fleet-compared")
}
