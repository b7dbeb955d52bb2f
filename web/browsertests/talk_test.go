//go:build browsers

package browsertests

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// slideOf is what an audience gets of a cue.
type slideOf struct{ Caption, Picture, Drawn string }

// slide waits until the stage has a cue's whole picture.
func (b *tab) slide(number int) slideOf {
	b.t.Helper()
	b.until(func() string {
		at := eval[string](b, `document.querySelector("select[aria-label=Cue]")?.value + " " + document.querySelector(".stage canvas")?.ariaBusy`)
		return unless(at == fmt.Sprint(number-1, " false"), fmt.Sprintf("the cue and its picture's being busy are %q, on the way to cue %d", at, number))
	})
	return eval[slideOf](b, `((c) => ({Caption: document.querySelector("#caption").innerText, Picture: c.dataset.picture, Drawn: c.ariaLabel}))(document.querySelector(".stage canvas"))`)
}

// numbersIn leaves out thousands' separators, which a picture has and a flag's value does not.
func numbersIn(text string) []string {
	numbers := regexp.MustCompile(`\d+(?:[.,:]\d+)*`).FindAllString(text, -1)
	for i, number := range numbers {
		numbers[i] = strings.ReplaceAll(number, ",", "")
	}
	return numbers
}

// presenter attaches to the window that a tab has opened.
func (b *tab) presenter() *tab {
	b.t.Helper()
	var window *tab
	b.until(func() string {
		for _, target := range must(chromedp.Targets(b.ctx)) {
			if target.OpenerID == chromedp.FromContext(b.ctx).Target.TargetID {
				ctx, cancel := chromedp.NewContext(b.ctx, chromedp.WithTargetID(target.TargetID))
				b.t.Cleanup(cancel)
				check(b.t, chromedp.Do(ctx))
				window = &tab{t: b.t, ctx: ctx}
			}
		}
		return unless(window != nil, "no window has opened; problem: "+b.text("#problem"))
	})
	return window
}

// hasItsStyle waits until the presenter's window has the style sheet, which the page's policy must allow.
func (b *tab) hasItsStyle() {
	b.t.Helper()
	b.until(func() string {
		return unless(eval[string](b, `getComputedStyle(document.querySelector("main")).display`) == "grid", "the presenter's window has no style")
	})
}

func TestATalkIsDraftedEditedAndGivenOffline(t *testing.T) {
	file := made(t, "production.jsonl.zst", "simulate", "gen:chat,sessions=105,turns=5,system=1000,input=2000,output=70,rate=4,think=5",
		"--gpu", "h100", "--model", "llama-3.1-8b", "--num-blocks", "30000", "--max-num-seqs", "256")
	b := open(t, site(t, "public"))
	b.resize(1280, 720)
	b.pick(file)
	b.shows("#findings", "Cache thrash")
	b.press("se")
	b.snap("talk-empty")
	b.click("^Draft a talk$")
	b.snap("talk-drafting")
	b.shows("#caption", "^The setting")

	b.fill("[name=talk-title]", "Why our cache fell over"+kb.Enter)
	b.press(kb.ArrowDown)
	b.shows("#caption", "^The symptom")
	b.fill("[name=cue-title]", "What our users saw")
	b.fill("[name=cue-notes]", "Ask who has seen this."+kb.PageDown) // the focused field must not carry its text to the next cue
	b.shows("#caption", "^The cause")
	b.until(func() string {
		notes := eval[string](b, `document.querySelector("[name=cue-notes]").value`)
		return unless(!strings.Contains(notes, "Ask who"), "the next cue's notes are "+notes)
	})
	b.snap("talk-editing")
	b.prefer("prefers-color-scheme", "light")
	b.snap("talk-editing-light")
	b.prefer("prefers-color-scheme", "dark")
	count := eval[int](b, `document.querySelectorAll(".cue").length`)
	remove := b.find("button", "^Remove$", 0.5, 0.5)
	b.do(chromedp.MouseClickXY(remove.X, remove.Y), chromedp.MouseClickXY(remove.X, remove.Y, chromedp.ClickCount(2)))
	b.shows(".editor-cue", "^Choose a cue")
	b.do(chromedp.KeyEvent("z", chromedp.KeyModifiers(chromedp.ModifierCtrl)))
	b.shows(".editor-cue", fmt.Sprint("^Cue 3 of ", count, `\b`))
	b.click("Move the cue up") // the cause now comes before its symptom
	b.shows(".editor-cue", "^Cue 2 of")
	b.shows("#saved", "^Not saved$")
	var want []slideOf
	for i := range count {
		b.clickAt(b.find(fmt.Sprintf(".talk-cues li:nth-child(%d) button", i+1), "", 0.5, 0.5))
		want = append(want, b.slide(i+1))
	}
	pictures := ""
	for _, s := range want {
		pictures += s.Picture + " "
	}
	if !regexp.MustCompile(`^pool pool chart .*time change`).MatchString(pictures) || !strings.Contains(want[0].Caption, "30,000 blocks") || !strings.HasPrefix(want[2].Caption, "What our users saw") {
		t.Fatalf("the talk is %s", must(json.MarshalIndent(want, "", " ")))
	}
	b.click("Save as one HTML file")
	saved := b.download("*.html")
	b.shows("#saved", "^Saved$")

	b.press("p")
	b.presenter().hasItsStyle()

	talk := openOffline(t, saved)
	talk.resize(1280, 720)
	talk.shows(".theatre h1", "^Why our cache fell over$")
	talk.slide(1)
	eval[bool](talk, `globalThis.notReloaded = true`)
	talk.press("p")
	window := talk.presenter()
	window.resize(1000, 640)
	talk.press(kb.F5)
	for i, slide := range want {
		clicker := []*tab{talk, window}[i%2]
		if i > 0 {
			clicker.press([]string{kb.PageDown, kb.PageDown, kb.ArrowRight, kb.ArrowRight}[i%4])
		}
		if got := talk.slide(i + 1); got != slide {
			t.Errorf("cue %d shows\n%+v, not\n%+v", i+1, got, slide)
		}
		for _, number := range numbersIn(slide.Caption) {
			if !slices.Contains(numbersIn(slide.Drawn), number) {
				t.Errorf("cue %d cites %s, which is not in its picture: %s", i+1, number, slide.Drawn)
			}
		}
		window.shows("#presenter-place", fmt.Sprintf("^Cue %d of %d$", i+1, count))
		talk.snap(fmt.Sprintf("talk-cue-%02d", i+1))
		if i == 2 {
			window.shows("#presenter-notes", "^Ask who has seen this.$")
			window.shows("#presenter-next-title", "^"+regexp.QuoteMeta(strings.Split(want[3].Caption, "\n")[0])+"$")
		}
		if i == 1 {
			window.snap("talk-presenter")
		}
	}
	window.hasItsStyle()
	window.press(kb.PageDown + kb.F5 + "b")
	talk.find("#blank", "", 0, 0)
	talk.press(kb.PageUp) // which only shows the screen again
	talk.shows("#blank", `^\(absent\)$`)
	talk.press(kb.Escape + kb.F5)
	window.click("^Back$")
	if got := talk.slide(count - 1); got != want[count-2] || !eval[bool](talk, `globalThis.notReloaded ?? false`) {
		t.Errorf("after a clicker's other keys and Back, the talk shows %+v", got)
	}
	window.shows("#presenter-timer", `^\d\d:\d\d$`)
}
