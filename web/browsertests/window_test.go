//go:build browsers

package browsertests

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// WebDriver's codes for keys that type nothing.
const (
	keyEscape = "\ue00c"
	keyEnd    = "\ue010"
	keyHome   = "\ue011"
	keyLeft   = "\ue012"
	keyRight  = "\ue014"
)

// window is to Firefox and WebKit what a tab is to Chromium. Keys and clicks go through the browser's own input.
type window struct {
	t    *testing.T
	send driver
}

func (w *window) do(c command, parameters object) json.RawMessage {
	w.t.Helper()
	if parameters == nil {
		parameters = object{}
	}
	value, err := w.send(c, parameters)
	check(w.t, err)
	return value
}

// run runs the body of a function, which gets args as its arguments.
func run[T any](w *window, script string, args ...any) (result T) {
	w.t.Helper()
	check(w.t, json.Unmarshal(w.do(executeScript, object{"script": script, "args": append([]any{}, args...)}), &result))
	return result
}

func (w *window) visit(address string) { w.t.Helper(); w.do(navigate, object{"url": address}) }

// until waits for try to return "", and otherwise fails with what it last returned.
func (w *window) until(try func() string) {
	w.t.Helper()
	eventually(w.t, func() error {
		if complaint := try(); complaint != "" {
			return fmt.Errorf("%s; problem: %s", complaint, w.text("#problem, #boot"))
		}
		return nil
	})
}

func (w *window) text(selector string) string {
	w.t.Helper()
	return run[string](w, `return document.querySelector(arguments[0])?.innerText ?? "(absent)"`, selector)
}

// shows waits until an element's text matches, and returns the submatches.
func (w *window) shows(selector, pattern string) (match []string) {
	w.t.Helper()
	w.until(func() string {
		text := w.text(selector)
		match = regexp.MustCompile(pattern).FindStringSubmatch(text)
		return unless(match != nil, fmt.Sprintf("%s shows %q, not /%s/", selector, text, pattern))
	})
	return match
}

// parameter returns one from the address, or "".
func (w *window) parameter(name string) string {
	w.t.Helper()
	return must(url.ParseQuery(run[string](w, "return location.hash.slice(1)"))).Get(name)
}

func (w *window) act(device object, actions ...object) {
	w.t.Helper()
	device["actions"] = actions
	w.do(performActions, object{"actions": []object{device}})
}

func (w *window) press(keys string) {
	w.t.Helper()
	for _, key := range strings.Split(keys, "") {
		w.act(object{"type": "key", "id": "keyboard"}, object{"type": "keyDown", "value": key}, object{"type": "keyUp", "value": key})
	}
}

// click waits for an element, and clicks at shares of its size. It does not scroll, so the point must be on screen.
func (w *window) click(selector string, x, y float64) {
	w.t.Helper()
	var at *point
	w.until(func() string {
		at = run[*point](w, `const [selector, x, y] = arguments, e = document.querySelector(selector), r = e?.getBoundingClientRect();
			const at = r && {X: Math.round(r.x + r.width * x), Y: Math.round(r.y + r.height * y)};
			return at && e.contains(document.elementFromPoint(at.X, at.Y)) ? at : null`, selector, x, y)
		return unless(at != nil, selector+" is absent, covered or off the screen")
	})
	w.act(object{"type": "pointer", "id": "mouse", "parameters": object{"pointerType": "mouse"}},
		object{"type": "pointerMove", "x": at.X, "y": at.Y, "duration": 0}, object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

// pick chooses a file as the browser's own dialog would.
func (w *window) pick(path string) {
	w.t.Helper()
	var element map[string]string // its one key is a constant of WebDriver's
	check(w.t, json.Unmarshal(w.do(findElement, object{"using": "css selector", "value": "#picker"}), &element))
	for _, id := range element {
		w.do(sendKeys, object{"id": id, "text": path})
	}
}

// paints waits until a canvas has a pixel in the colour of a CSS variable.
func (w *window) paints(selector, colour string) {
	w.t.Helper()
	w.until(func() string {
		return unless(run[bool](w, `const canvas = document.querySelector(arguments[0]);
			if (!canvas?.width) return false;
			const hex = parseInt(getComputedStyle(document.documentElement).getPropertyValue("--" + arguments[1]).trim().slice(1), 16);
			const bytes = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height).data;
			for (let i = 0; i < bytes.length; i += 4) if ((bytes[i] << 16 | bytes[i + 1] << 8 | bytes[i + 2]) === hex) return true;
			return false`, selector, colour), selector+" has nothing in --"+colour)
	})
}

// snap saves a screenshot in $KVREEL_SCREENSHOTS, if that is set.
func (w *window) snap(name string) {
	dir := os.Getenv("KVREEL_SCREENSHOTS")
	if dir == "" {
		return
	}
	time.Sleep(600 * time.Millisecond) // for animations to settle
	value, err := w.send(takeScreenshot, object{"full": false})
	if err != nil {
		w.t.Logf("no screenshot of %s: %v", name, err)
		return
	}
	var picture []byte
	check(w.t, json.Unmarshal(value, &picture))
	check(w.t, os.WriteFile(filepath.Join(dir, strings.TrimPrefix(w.t.Name(), "Test")+"-"+name+".png"), picture, 0o666))
}
