package browsertests

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"
)

// patience is how long a test waits for the page. It suits a busy machine, and -patience shortens it.
var patience = 60 * time.Second

func init() { flag.DurationVar(&patience, "patience", patience, "how long to wait for the page") }

var frameDelay = flag.Duration("frame-delay", 0, "delay each frame in Chromium, to find what goes wrong when input comes between two")

// tab is a page in a fresh profile. Its test fails on any console error, and on any request to another host.
type tab struct {
	t         testing.TB
	ctx       context.Context
	downloads string

	mu       sync.Mutex
	faults   []string
	expected *regexp.Regexp // faults that the test provokes
	requests []string
}

func newTab(t testing.TB) *tab {
	ctx, cancel := chromedp.NewContext(browserContext(t), chromedp.WithNewBrowserContext())
	b := &tab{t: t, ctx: ctx, downloads: t.TempDir()}
	t.Cleanup(func() {
		if t.Failed() {
			b.snap("failed-" + strings.ReplaceAll(t.Name(), "/", "-"))
		}
		cancel()
		b.mu.Lock()
		defer b.mu.Unlock()
		for _, fault := range b.faults {
			if b.expected == nil || !b.expected.MatchString(fault) {
				t.Error(fault)
			}
		}
	})
	check(t, chromedp.Listen(ctx, func(event any) {
		if e, ok := event.(*network.EventRequestWillBeSent); ok && strings.HasPrefix(e.Request.URL, "http") {
			b.mu.Lock()
			defer b.mu.Unlock()
			if b.requests = append(b.requests, e.Request.URL); !strings.HasPrefix(e.Request.URL, "http://127.0.0.1:") {
				b.faults = append(b.faults, "request to "+e.Request.URL)
			}
		}
	}))
	messages := chromedp.Console(ctx)
	go func() {
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.Type != "warning" && m.Type != "debug" { // a Go panic arrives as a plain log
				b.mu.Lock()
				b.faults = append(b.faults, fmt.Sprintf("console %s: %s %s", m.Type, m.Text, m.URL))
				b.mu.Unlock()
			}
		}
	}()
	must(chromedp.Call(ctx, network.Enable, network.EnableParams{}))
	must(chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: b.downloads, BrowserContextID: chromedp.FromContext(ctx).BrowserContextID,
	}))
	b.resize(1440, 900)
	b.prefer("prefers-color-scheme", "dark")
	if *frameDelay > 0 {
		b.inject(fmt.Sprintf(`{
			const request = requestAnimationFrame;
			window.requestAnimationFrame = (draw) => setTimeout(() => request(draw), %d);
		}`, frameDelay.Milliseconds()))
	}
	return b
}

func open(t testing.TB, address string) *tab {
	b := newTab(t)
	b.visit(address)
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	check(b.t, chromedp.Do(ctx, steps...))
}

func (b *tab) visit(address string)       { b.t.Helper(); b.do(chromedp.Navigate(address)) }
func (b *tab) resize(width, height int64) { b.do(chromedp.EmulateViewport(width, height)) }
func (b *tab) press(keys string)          { b.t.Helper(); b.do(chromedp.KeyEvent(keys)) }
func (b *tab) link(fragment string)       { b.t.Helper(); eval[string](b, `location.hash = %s`, fragment) }
func (b *tab) expect(faults string)       { b.expected = regexp.MustCompile(faults) }

// prefer sets media features, given as pairs of a name and a value.
func (b *tab) prefer(pairs ...string) {
	var features []*emulation.MediaFeature
	for i := 0; i < len(pairs); i += 2 {
		features = append(features, &emulation.MediaFeature{Name: pairs[i], Value: pairs[i+1]})
	}
	must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}))
}

// inject runs a script in every document from now on, before its own.
func (b *tab) inject(script string) {
	must(chromedp.Call(b.ctx, page.AddScriptToEvaluateOnNewDocument, page.AddScriptToEvaluateOnNewDocumentParams{Source: script}))
}

// eval runs JavaScript, with args written into it as JSON, and waits for its result.
func eval[T any](b *tab, script string, args ...any) T {
	b.t.Helper()
	for i, arg := range args {
		args[i] = string(must(json.Marshal(arg)))
	}
	if len(args) > 0 {
		script = fmt.Sprintf(script, args...)
	}
	ctx, cancel := context.WithTimeout(b.ctx, 10*patience)
	defer cancel()
	result, err := chromedp.Run(ctx, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
	check(b.t, err)
	return result
}

// until waits for try to return "", and otherwise fails with what it last returned.
func (b *tab) until(try func() string) {
	b.t.Helper()
	for deadline := time.Now().Add(patience); ; time.Sleep(25 * time.Millisecond) {
		complaint := try()
		if complaint == "" {
			return
		}
		if time.Now().After(deadline) {
			b.t.Fatal(complaint)
		}
	}
}

func (b *tab) text(selector string) string {
	b.t.Helper()
	return eval[string](b, `document.querySelector(%s)?.innerText ?? "(absent)"`, selector)
}

// shows waits until an element's text matches, and returns the submatches.
func (b *tab) shows(selector, pattern string) (match []string) {
	b.t.Helper()
	b.until(func() string {
		text := b.text(selector)
		if match = regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
			return ""
		}
		return fmt.Sprintf("%s shows %q, not /%s/; problem: %s", selector, text, pattern, b.text("#problem"))
	})
	return match
}

type point struct{ X, Y float64 }

// find waits for the first visible element whose text or label matches, and returns a point at shares of its size.
func (b *tab) find(selector, pattern string, x, y float64) (at *point) {
	b.t.Helper()
	b.until(func() string {
		at = eval[*point](b, `(() => {
			window.sought = (e) => e.checkVisibility() && [e.innerText, e.ariaLabel].some((text) => new RegExp(%s).test(text ?? ""));
			const e = [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(%s)].find(sought);
			window.found = e;
			e?.scrollIntoView({block: "nearest"});
			const r = e?.getBoundingClientRect();
			return r ? {X: r.x + r.width * %s, Y: r.y + r.height * %s} : null;
		})()`, pattern, selector, x, y)
		if at == nil {
			return fmt.Sprintf("no %s matches /%s/", selector, pattern)
		}
		return ""
	})
	return at
}

func (b *tab) clickAt(at *point) { b.t.Helper(); b.do(chromedp.MouseClickXY(at.X, at.Y)) }

// click clicks a button with the mouse. If a frame moves it or gives it another label meanwhile, it aims again, as a person would.
func (b *tab) click(label string) {
	b.t.Helper()
	b.until(func() string {
		at := b.find("button", label, 0.5, 0.5)
		eval[bool](b, `(() => {
			window.aim = Object.assign(new AbortController(), {missed: false});
			for (const name of ["pointerdown", "mousedown", "click"]) addEventListener(name, (e) => {
				if (!e.isTrusted || (!aim.missed && found.contains(e.target) && sought(found))) return;
				aim.missed = true;
				e.preventDefault();
				e.stopImmediatePropagation();
			}, {capture: true, signal: aim.signal});
			return true;
		})()`)
		b.clickAt(at)
		return unless(eval[bool](b, `(aim.abort(), !aim.missed)`), "something else lies over the button /"+label+"/")
	})
}

func (b *tab) hover(at *point) {
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
}

// showsTip keeps the mouse moving on a point until the tooltip matches. A tooltip is of the picture on screen at the
// move, and a new picture may come a frame after the text that goes with it.
func (b *tab) showsTip(at *point, pattern string) {
	b.t.Helper()
	b.until(func() string {
		b.hover(at)
		tip := b.text("#tooltip")
		return unless(regexp.MustCompile(pattern).MatchString(tip), fmt.Sprintf("the tooltip shows %q, not /%s/", tip, pattern))
	})
}

// fill types into an input, in place of what it holds.
func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.clickAt(b.find(selector, "", 0.5, 0.5))
	eval[bool](b, `(document.activeElement.select(), true)`)
	b.press(text)
}

func (b *tab) choose(label, value string) {
	b.t.Helper()
	b.find("select", label, 0, 0)
	eval[bool](b, `(() => {
		const e = [...document.querySelectorAll("select")].find((e) => new RegExp(%s).test(e.ariaLabel));
		e.value = %s;
		return e.dispatchEvent(new Event("input", {bubbles: true}));
	})()`, label, value)
}

func (b *tab) pick(paths ...string) {
	b.t.Helper()
	b.find(".page", "", 0, 0)
	b.do(chromedp.SetUploadFiles(chromedp.CSS("#picker"), paths))
}

// download waits for a saved file.
func (b *tab) download(pattern string) (path string) {
	b.t.Helper()
	b.until(func() string {
		if found := must(filepath.Glob(filepath.Join(b.downloads, pattern))); len(found) > 0 {
			path = found[0]
			return ""
		}
		return "nothing was saved as " + pattern + "; problem: " + b.text("#problem")
	})
	return path
}

// coverage returns the share of a canvas's opaque pixels that have the colour of a CSS variable.
func (b *tab) coverage(kind, colour string) float64 {
	b.t.Helper()
	return eval[float64](b, `(() => {
		const canvas = document.querySelector("." + %s + " canvas");
		if (!canvas?.width) return 0;
		const hex = parseInt(getComputedStyle(document.documentElement).getPropertyValue("--" + %s).trim().slice(1), 16);
		const want = (0xff000000 | (hex & 255) << 16 | hex & 0xff00 | hex >> 16) >>> 0;
		const pixels = new Uint32Array(canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data.buffer);
		return pixels.filter((p) => p === want).length / Math.max(pixels.filter((p) => p >>> 24 === 255).length, 1);
	})()`, kind, colour)
}

// paints waits until a colour's coverage of a canvas is within bounds.
func (b *tab) paints(kind, colour string, least, most float64) {
	b.t.Helper()
	b.until(func() string {
		if share := b.coverage(kind, colour); share < least || share > most {
			return fmt.Sprintf("--%s covers %.5f of the %s, not %.5f to %.5f", colour, share, kind, least, most)
		}
		return ""
	})
}

// snap saves a screenshot in $KVREEL_SCREENSHOTS, if that is set.
func (b *tab) snap(name string) {
	if dir := os.Getenv("KVREEL_SCREENSHOTS"); dir != "" {
		time.Sleep(600 * time.Millisecond) // for animations to settle
		if picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot()); err == nil {
			check(b.t, os.WriteFile(filepath.Join(dir, name+".png"), picture, 0o666))
		}
	}
}
