package browsertests

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"image"
	"image/color"
	"image/draw"
	"image/gif"
	"image/png"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"
)

var remakeReadme = flag.Bool("readme", false, "make the README's pictures again")

func TestTheReadmesPictures(t *testing.T) {
	if !*remakeReadme {
		t.Skip("-readme was not given")
	}
	save := func(name string, data []byte) { check(t, os.WriteFile(filepath.Join(root, "docs", name), data, 0o666)) }
	peak := made(t, "chat-peak.jsonl.zst", "simulate", "gen:chat,sessions=150,turns=4,rate=5,think=6,system=1024,input=900,output=220",
		"--num-blocks", "9000", "--max-num-seqs", "256", "--max-model-len", "16384")
	b := open(t, site(t, "peak", peak)+"#t=0")
	b.resize(1366, 650)
	b.find("#advice", "", 0, 0)
	b.clickAt(b.find("#slow-requests button", "", 0.1, 0.5))
	b.shows("#effect", "This request")
	b.hover(&point{700, 10})
	save("workbench.png", b.screenshot())

	b.prefer("prefers-color-scheme", "dark", "prefers-reduced-motion", "reduce") // so that each frame is complete at once
	b.resize(1000, 560)
	b.visit(site(t, "public"))
	b.find("#next", "Take the tour", 0, 0)
	var film animation
	for tenths := 10; tenths < 136; tenths += 3 {
		b.link(fmt.Sprint("mode=tour&t=", float64(tenths)/10))
		film.add(must(png.Decode(bytes.NewReader(b.screenshot()))), 30)
	}
	film.Delay[len(film.Delay)-1] += 200
	var file bytes.Buffer
	check(t, gif.EncodeAll(&file, &film.GIF))
	save("demo.gif", file.Bytes())
}

func (b *tab) screenshot() []byte {
	eval[bool](b, `new Promise((done) => setTimeout(() => done(true), 500))`) // for the worker's answers
	return must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))
}

type animation struct {
	gif.GIF
	last image.Image
}

// add appends a frame that shows for some hundredths of a second. It keeps only the pixels that have changed.
func (a *animation) add(frame image.Image, delay int) {
	area, counts := frame.Bounds(), map[color.NRGBA]int{}
	changes := image.NewNRGBA(area)
	for y := range area.Max.Y {
		for x := range area.Max.X {
			if a.last == nil || a.last.At(x, y) != frame.At(x, y) {
				changes.Set(x, y, frame.At(x, y))
				counts[changes.NRGBAAt(x, y)]++
			}
		}
	}
	if len(counts) == 0 {
		a.Delay[len(a.Delay)-1] += delay
		return
	}
	commonest := slices.SortedFunc(maps.Keys(counts), func(p, q color.NRGBA) int { return cmp.Compare(counts[q], counts[p]) })
	palette := color.Palette{color.Transparent}
	for _, c := range commonest[:min(len(commonest), 255)] {
		palette = append(palette, c)
	}
	paletted := image.NewPaletted(area, palette)
	draw.Draw(paletted, area, changes, image.Point{}, draw.Src)
	a.Image, a.Delay, a.last = append(a.Image, paletted), append(a.Delay, delay), frame
}
