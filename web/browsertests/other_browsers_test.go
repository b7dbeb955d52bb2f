//go:build browsers

package browsertests

import (
	"fmt"
	"math"
	"path/filepath"
	"strconv"
	"testing"
)

func TestFirefox(t *testing.T) { useTheViewer(&window{t, startFirefox(t)}) }
func TestWebKit(t *testing.T)  { useTheViewer(&window{t, startWebKit(t)}) }

const (
	stepPattern = `^step ([\d,]+) of ([\d,]+)$`
	// A paused clock has three decimals.
	pausedPattern = `^(\d+):(\d\d\.\d{3})\b`

	timelineCanvas = `[aria-label="Time in the recording"]`
	poolCanvas     = ".pool canvas"
)

// useTheViewer opens, plays, seeks and selects, and holds what it sees against the recording.
func useTheViewer(w *window) {
	defer func() {
		if w.t.Failed() {
			w.snap("failed")
		}
	}()
	const busy = 20.5 // seconds; many requests are running
	r := readRecording(w.t, chat(w.t, ".jsonl"))
	w.visit(fmt.Sprintf("%s?session=/some/project/%s#t=%v&order=id", site(w.t, "public"), filepath.Base(chat(w.t, ".jsonl.zst")), busy))
	showsMoment(w, r, busy)
	w.paints(poolCanvas, "used")
	w.snap("opened")

	selectAndRetrace(w, r, busy)
	playAndSeek(w, r)
	openFiles(w)

	w.visit(site(w.t, "public") + "#scene=overview&speed=2&loop=1")
	w.paints(poolCanvas, "shared") // which takes eight steps of playing
	w.snap("tour")
}

// showsMoment waits until the page is paused at a time, with the step and the pool that the recording has then.
func showsMoment(w *window, r recording, seconds float64) {
	w.t.Helper()
	m := r.at(seconds)
	var used, shared int
	for _, references := range m.references() {
		if references > 1 {
			shared++
		} else {
			used++
		}
	}
	want := fmt.Sprintf("step %d of %d, %d in use, %d shared", m.step, r.steps(), used, shared)
	w.until(func() string {
		now, step, counts := pausedAt(w), w.shows("#step", stepPattern), w.shows("#counts", `(?s)in use\s+([\d,]+).*shared\s+([\d,]+)`)
		got := fmt.Sprintf("step %v of %v, %v in use, %v shared", number(step[1]), number(step[2]), number(counts[1]), number(counts[2]))
		return unless(got == want && math.Abs(now-seconds) < 0.001, fmt.Sprintf("the page shows %s at %v s; the recording has %s at %v s", got, now, want, seconds))
	})
}

func pausedAt(w *window) (seconds float64) {
	w.t.Helper()
	clock := w.shows("#time", pausedPattern)
	return 60*number(clock[1]) + number(clock[2])
}

func stepShown(w *window) int {
	w.t.Helper()
	return int(number(w.shows("#step", stepPattern)[1]))
}

func showsStep(w *window, want int) {
	w.t.Helper()
	w.until(func() string {
		got := stepShown(w)
		return unless(got == want, fmt.Sprintf("the page shows step %d, not %d", got, want))
	})
}

// addressedMoment waits until the address names the time on the clock and that time fits, and returns all its decimals.
func addressedMoment(w *window, what string, fits func(seconds float64) bool) (seconds float64) {
	w.t.Helper()
	w.until(func() string {
		var err error
		seconds, err = strconv.ParseFloat(w.parameter("t"), 64)
		clock := pausedAt(w)
		return unless(err == nil && math.Abs(seconds-clock) < 0.001 && fits(seconds), fmt.Sprintf("%s, the clock shows %v s and the address %v s", what, clock, seconds))
	})
	return seconds
}

// selected waits for the address to name a request or a block.
func selected(w *window, parameter string) (n int) {
	w.t.Helper()
	w.until(func() string {
		var err error
		n, err = strconv.Atoi(w.parameter(parameter))
		return unless(err == nil, "the address has no "+parameter)
	})
	return n
}

func selectAndRetrace(w *window, r recording, seconds float64) {
	m := r.at(seconds)
	w.click("#running button", 0.5, 0.5)
	req := selected(w, "req")
	if m.tables[req] == nil {
		w.t.Fatalf("a click on a running request selects %d, which is not running", req)
	}
	showsRequest := func() {
		w.t.Helper()
		w.until(func() string {
			got := int(number(w.shows("#detail", `(?i)\bprompt\s+([\d,]+)`)[1]))
			return unless(got == m.prompts[req], fmt.Sprintf("the prompt of request %d has %d tokens, not %d", req, m.prompts[req], got))
		})
	}
	showsRequest()
	w.snap("request")

	w.click(poolCanvas, 0.5, 0.5)
	block := selected(w, "block")
	showsBlock := func() {
		w.t.Helper()
		w.shows("#detail h2", fmt.Sprintf(`^Block %d$`, block))
	}
	if block < 800 || block > 1200 {
		w.t.Errorf("the middle of 2,000 blocks is block %d", block)
	}
	showsBlock()
	w.snap("block")

	w.do(goBack, nil)
	showsRequest()
	w.do(goForward, nil)
	showsBlock()
	w.do(reload, nil)
	showsBlock()
	showsMoment(w, r, seconds)
}

func playAndSeek(w *window, r recording) {
	start := pausedAt(w)
	w.press(" ")
	w.until(func() string { return unless(stepShown(w) > r.at(start+0.5).step, "Space does not play") })
	w.press(" ")
	now := addressedMoment(w, "after playing", func(t float64) bool { return t > start+0.5 })
	showsMoment(w, r, now)

	w.press(keyRight + keyRight + keyRight + keyLeft)
	showsStep(w, r.at(now).step+2)
	w.press(keyEnd)
	showsMoment(w, r, r.end())

	w.click(timelineCanvas, 0.4, 0.7)
	now = addressedMoment(w, "after a click at 40% of the timeline", func(t float64) bool { return math.Abs(t/r.end()-0.4) < 0.03 })
	showsMoment(w, r, now)
	w.do(reload, nil)
	showsMoment(w, r, now)
}

// openFiles opens one that the page seeks in, and one that the worker has to read through. Each has other figures.
func openFiles(w *window) {
	for sessions, extension := range map[int]string{5: ".jsonl.zst", 8: ".jsonl.gz"} {
		plain := made(w.t, fmt.Sprint("few", sessions, ".jsonl"), "simulate", fmt.Sprint("gen:chat,rate=3,sessions=", sessions), "--num-blocks", "500")
		r := readRecording(w.t, plain)
		w.pick(made(w.t, fmt.Sprint("few", sessions, extension), "convert", plain))
		w.until(func() string {
			return unless(int(number(w.shows("#step", stepPattern)[2])) == r.steps(), "the "+extension+" file does not open")
		})
		w.press(keyEnd)
		showsMoment(w, r, r.end())
	}
}
