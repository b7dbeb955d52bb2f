package browsertests

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"testing"
)

// placesIn returns the edges of the stage and of the tour's card and main button, within an element.
func placesIn(b *tab, within string) []float64 {
	return eval[[]float64](b, `[".stage", ".tour-card", ".primary"].flatMap((part) => {
		const r = document.querySelector(%s + " " + part).getBoundingClientRect();
		return [r.left, r.top, r.right, r.bottom];
	})`, within)
}

func TestTheFirstPictureGivesWayToTheTour(t *testing.T) {
	for _, window := range []struct {
		theme         string
		width, height int64
	}{{"dark", 1366, 650}, {"light", 390, 750}} {
		t.Run(window.theme, func(t *testing.T) {
			address, late := lateHost(t, made(t, "public", "site"), "app.wasm.gz", "worker.wasm.gz")
			b := newTab(t)
			b.resize(window.width, window.height)
			b.prefer("prefers-color-scheme", window.theme, "prefers-reduced-motion", "reduce")
			b.visit(address + "?utm_source=news")
			b.shows("#first-picture", "(?s)simulated.*GPU memory.*Take the tour")
			drawn := eval[string](b, `document.querySelector("#first-picture .stage svg").dataset.forTheme`)
			before := placesIn(b, "#first-picture")
			b.snap("first-picture-" + window.theme)

			late["app.wasm.gz"] <- http.StatusOK
			b.shows("#first-picture", "absent")
			b.find(`canvas[aria-busy="false"]`, "A: ", 0, 0)
			b.snap("first-frame-" + window.theme)
			for i, after := range placesIn(b, ".theatre") {
				if drawn != window.theme || math.Abs(after-before[i]) > 1 {
					t.Fatalf("the %s picture had its parts at %v, and the viewer has them at %v", drawn, before, placesIn(b, ".theatre"))
				}
			}
			b.press(" ")
			b.shows(".tour-now", "Its reply grows")

			b.click("Take the tour")
			b.shows("#progress", "kv-cache")
			b.snap("first-wait-" + window.theme)
			late["worker.wasm.gz"] <- http.StatusOK
			b.shows("h1", "The KV cache")
		})
	}
}

func TestTheFirstPictureIsOnlyOfWhatOpens(t *testing.T) {
	public, replaced := made(t, "public", "site"), made(t, "replaced", "site")
	check(t, os.WriteFile(filepath.Join(replaced, "events.jsonl"), must(os.ReadFile(twoRequests(t))), 0o666))
	b := newTab(t)
	for _, c := range [][2]string{{public, "#scene=paging"}, {public, "#t=5"}, {public, "?embed=1"}, {public, "?session=other.jsonl"}, {replaced, ""}} {
		address, _ := lateHost(t, c[0], "app.wasm.gz")
		b.visit(address + c[1])
		b.shows("#first-picture-template", "absent")
		b.shows("#boot-status", "Loading")
		if b.text("#first-picture") != "(absent)" {
			t.Errorf("%s%s shows the tour's picture", filepath.Base(c[0]), c[1])
		}
	}
}
