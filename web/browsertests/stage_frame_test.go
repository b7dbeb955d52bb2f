package browsertests

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// frameFaults lists what scrolls or is cut, any text under 11 px, and if touch is set, any control under 44 px.
const frameFaults = `((touch) => {
	const shown = [...document.querySelectorAll(".theatre *")].filter((e) => e.checkVisibility());
	const name = (e) => e.ariaLabel || e.textContent.slice(0, 20);
	return [
		...[document.documentElement, caption].filter((e) => e.scrollHeight > e.clientHeight + 1 || e.scrollWidth > e.clientWidth + 1).map((e) => e.tagName + " scrolls"),
		...shown.filter((e) => e.textContent && parseFloat(getComputedStyle(e).fontSize) < 11).map((e) => name(e) + " has small type"),
		...shown.filter((e) => touch && e.matches("button, select, canvas") && Math.min(e.offsetWidth, e.offsetHeight) < 44).map((e) => name(e) + " is hard to touch"),
		...shown.filter((e) => touch && e.matches("header") && e.offsetHeight > 44).map(() => "the header is tall"),
	].join("; ");
})(%s)`

func TestTheStagesFrameFitsPhonesAndFullScreenHasOnlyTheTalk(t *testing.T) {
	lines := strings.SplitAfterN(string(kvreel(t, "simulate", "gen:chat,sessions=8,turns=2,rate=20", "--num-blocks", "100", "--max-model-len", "1500", "-o", "-")), "\n", 2)
	cue := fmt.Sprintf(`{"type":"cue","step":0,"timestamp":0,"payload":{"title":"A long one","caption":%q,"view":"picture=change&try=num_blocks%%3D400"}}`,
		strings.Repeat("Each new request pushes out an old conversation. ", 9)+"The end.")
	header := strings.Replace(lines[0], `"version":1,`, `"version":1,"note":"The words and the model are stand-ins, and this note is longer than a phone is wide.",`, 1)
	path := filepath.Join(t.TempDir(), "talk.jsonl")
	check(t, os.WriteFile(path, []byte(header+cue+"\n"+lines[1]), 0o666))
	b := openOffline(t, made(t, "framed.html", "site", "--single-file", path)+"#mode=stage&autoplay=0")
	b.stageSays("^Simulated: num_blocks 100 → 400")
	b.shows("#caption", "The end.$")
	for _, size := range [][2]int64{{360, 640}, {375, 553}, {390, 844}, {430, 740}, {740, 360}, {800, 600}, {1280, 720}} {
		b.resize(size[0], size[1])
		if faults := eval[string](b, frameFaults, size[0] < 800); faults != "" {
			t.Errorf("at %v: %s", size, faults)
		}
	}

	const controls = `[...document.querySelectorAll(".theatre :is(button, select, input)")]
		.filter((e) => e.checkVisibility({opacityProperty: true})).map((e) => e.ariaLabel || e.textContent).join()`
	offers := func(want string) {
		t.Helper()
		b.until(func() string {
			got := eval[string](b, controls)
			return unless(got == want, "full screen offers "+got)
		})
	}
	b.click("^Full screen$")
	offers("Full screen,Play,Back,Next")
	offers("")
	b.snap("full-screen")
	b.hover(&point{X: 600, Y: 300})
	offers("Full screen,Play,Back,Next")
}
