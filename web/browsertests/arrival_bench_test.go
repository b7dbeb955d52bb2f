package browsertests

import (
	"compress/gzip"
	"mime"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
)

// arrivalProbe follows probe. The first picture is the one that comes with the page, or else the stage's own. Motion is
// the first frame in which the stage's canvas, with nothing over it, differs from what it has shown before.
const arrivalProbe = `
	const nextFrame = () => new Promise((resolve) => requestAnimationFrame(() => resolve(performance.now())));
	firstPicture = when(() => document.querySelector("#first-picture .stage svg") || drawn("stage")).then(nextFrame);
	let strokes = "", shown = "";
	for (const name of ["fillRect", "roundRect", "fillText"]) {
		const draw = CanvasRenderingContext2D.prototype[name];
		CanvasRenderingContext2D.prototype[name] = function (...args) { strokes += args; return draw.apply(this, args) };
	}
	firstMotion = when(() => {
		const moved = shown && strokes && strokes !== shown;
		[shown, strokes] = [strokes || shown, ""];
		return moved && !document.getElementById("first-picture");
	});
	fetchedBy = (time) => [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")]
		.filter((e) => e.responseEnd <= time).reduce((sum, e) => sum + e.transferSize, 0);
`

// pagesHost serves a folder as GitHub Pages does: it gzips the kinds of text that it knows, and sends the rest as it is.
func pagesHost(t testing.TB, dir string) string {
	files := http.FileServer(http.Dir(dir))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Path
		if name == "/" {
			name = "/index.html"
		}
		if !slices.Contains([]string{".html", ".css", ".js", ".txt"}, path.Ext(name)) {
			files.ServeHTTP(w, r)
			return
		}
		text, err := os.ReadFile(filepath.Join(dir, path.Base(name)))
		if err != nil {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", mime.TypeByExtension(path.Ext(name)))
		w.Header().Set("Content-Encoding", "gzip")
		packed := gzip.NewWriter(w)
		defer packed.Close()
		_, _ = packed.Write(text) // the browser may have left
	}))
	t.Cleanup(server.Close)
	return server.URL + "/"
}

// BenchmarkArrival is a first visit to the public site, with a cold cache.
func BenchmarkArrival(b *testing.B) {
	address := pagesHost(b, made(b, "public", "site"))
	slow := &network.Conditions{Latency: 40, DownloadThroughput: 10e6 / 8, UploadThroughput: 10e6 / 8}
	for _, name := range []string{"10Mbit", "loopback"} {
		b.Run(name, func(b *testing.B) {
			medians(b, func() map[string]float64 {
				t := newTab(b)
				defer t.close()
				t.resize(1366, 650)
				t.inject(probe + arrivalProbe)
				if name == "10Mbit" {
					must(chromedp.Call(t.ctx, network.EmulateNetworkConditionsByRule, network.EmulateNetworkConditionsByRuleParams{
						MatchedNetworkConditions: []*network.Conditions{slow},
					}))
				}
				time.Sleep(time.Second) // the browser is still making this profile and removing the last
				t.visit(address)
				return map[string]float64{
					"first-picture-ms": eval[float64](t, "firstPicture"), "first-motion-ms": eval[float64](t, "firstMotion"),
					"MB-before-motion": eval[float64](t, "firstMotion.then(fetchedBy)") / 1e6,
				}
			})
		})
	}
}

// BenchmarkFirstRows times the hour until the request table has rows and the inspector has figures. By Range, that
// includes loading the viewer. A file opens on another tab, which is changed as soon as it shows.
func BenchmarkFirstRows(b *testing.B) {
	address, file := site(b, "public"), hours(b, 1)
	measure := func(t *tab, start float64) map[string]float64 {
		defer t.close()
		times := eval[[]float64](t, `(() => {
			const tableTab = () => [...document.querySelectorAll("button.tab")].find((e) => e.textContent === "Table");
			when(tableTab).then(() => tableTab().click());
			return Promise.all([when(() => document.querySelector("#table tbody tr")), when(() => /\d/.test(text("summary"))), analysed]);
		})()`)
		return map[string]float64{"first-rows-ms": times[0] - start, "first-figures-ms": times[1] - start, "analysed-ms": times[2] - start}
	}
	b.Run("range", func(b *testing.B) {
		medians(b, func() map[string]float64 {
			return measure(probed(b, address+"?session=../"+filepath.Base(file)+"#step=1&tab=table"), 0)
		})
	})
	b.Run("file", func(b *testing.B) {
		medians(b, func() map[string]float64 { return measure(pickInto(b, address, file)) })
	})
}
