//go:build browsers

package browsertests

import (
	"fmt"
	"testing"
)

func TestTheTourOnEveryPhone(t *testing.T) {
	for _, w := range tourPhones {
		for _, theme := range []string{"light", "dark"} {
			t.Run(fmt.Sprint(w.width, "x", w.height, "-", theme), func(t *testing.T) { takeTour(t, w, theme, w.checkFit) })
		}
	}
}

// The captions of the other choices must fit as well, where lines are shortest.
func TestTheTourOnEveryPhoneUnderEveryChoice(t *testing.T) {
	w, b := tourPhones[2], newTab(t)
	b.resize(w.width, w.height)
	b.prefer("prefers-reduced-motion", "reduce")
	b.visit(site(t, "public"))
	b.click("Take the tour")
	for _, scene := range tourScenes {
		b.choose("Scene", scene)
		b.until(func() string { return unless(b.parameter("scene") == scene, scene+" does not open") })
		b.shows("#caption", captionPatterns(t, scene)[0]) // the address changes a frame before the page does
		for _, choice := range eval[[]string](b, `[...document.querySelectorAll(".tour-choices [aria-pressed=false]")].map((e) => e.innerText)`) {
			b.click("^" + choice + "$")
			b.shows(".tour-choices [aria-pressed=true]", "^"+choice+"$")
			for stop := range eval[int](b, `document.querySelectorAll(".tour-stop").length`) {
				eval[any](b, `document.querySelectorAll(".tour-stop")[%s].click()`, stop)
				b.shows(fmt.Sprintf(".tour-stop:nth-child(%d)[aria-pressed=true]", stop+1), "^$")
				w.checkFit(b, fmt.Sprint(scene, " under ", choice, ", stop ", stop+1))
			}
		}
	}
}
