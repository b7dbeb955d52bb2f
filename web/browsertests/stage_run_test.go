package browsertests

import (
	"archive/zip"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

// onEveryScreen checks that the stage fits a laptop, a projector and a phone, and has a picture on each.
func (b *tab) onEveryScreen(name string) {
	b.t.Helper()
	for _, size := range [][2]int64{{1920, 1080}, {390, 844}, {1366, 650}} {
		b.resize(size[0], size[1])
		b.until(func() string {
			return unless(eval[bool](b, `document.documentElement.scrollWidth <= innerWidth && document.documentElement.scrollHeight <= innerHeight &&
				document.querySelector(".stage canvas").clientHeight > innerHeight / 2`), fmt.Sprint(name, " does not fit ", size))
		})
		b.paints("stage", "ink", 0.0005, 1)
		b.snap(fmt.Sprint(name, "-", size[0]))
	}
}

func TestTheRoutingScene(t *testing.T) {
	b := newTab(t)
	b.prefer("prefers-color-scheme", "dark", "prefers-reduced-motion", "reduce")
	b.visit(site(t, "public") + "#mode=stage&scene=routing")
	b.shows("#caption", "^Each replica has a cache")
	b.press(kb.PageDown)
	b.shows("#caption", "Replica 0 has 16 of its 23 tokens")
	b.onEveryScreen("routing-miss")
	b.click("^cache_aware$")
	b.shows("#caption", "16 of its 23 tokens hit")
	b.press(kb.PageDown + kb.PageDown)
	b.shows("#caption", "^Same replicas")
	b.onEveryScreen("routing-end")
}

func TestARunIsGivenFromOneFile(t *testing.T) {
	run := made(t, "short-run", "simulate", "gen:chat,sessions=10,turns=4,rate=10,think=0.5,output=6", "--num-blocks", "900", "--replicas", "3")
	b := openOffline(t, made(t, "run.html", "site", "--single-file", run, "--view", "t=0"))
	b.prefer("prefers-reduced-motion", "reduce")
	b.shows(".engine", "^3 replicas")
	b.press("se")
	b.click("^Draft a talk$")
	b.shows("#caption", "^The setting: 3 replicas")
	b.snap("run-editor")
	b.click("one HTML file")
	b.shows("#notice", `^Saved events\.html\. It contains .* [4-9] captions`)

	talk := openOffline(t, b.download("events.html"))
	talk.shows("#caption", "^The setting: 3 replicas")
	talk.choose("Cue", "1")
	talk.shows("#caption", `^The symptom`)
	talk.press(kb.PageDown)
	talk.shows("#caption", `cached on replica \d`)
	talk.onEveryScreen("run-cause")
	talk.press(kb.PageDown)
	talk.shows("#caption", `^A fix.*vllm-router --policy`)
	talk.until(func() string {
		return unless(strings.Contains(eval[string](talk, `document.querySelector(".stage canvas").ariaLabel`), "routing"), "the change is not simulated")
	})
	talk.snap("run-fix")

	talk.click("^Share$")
	talk.click("Strip text and ids")
	talk.click("^Save a copy$")
	folder := t.TempDir()
	archive := must(zip.OpenReader(talk.download("events-copy.zip")))
	defer archive.Close()
	check(t, os.CopyFS(folder, archive))
	if out := string(kvreel(t, "check", filepath.Join(folder, "events-copy"))); !strings.Contains(out, "3 files of one run: ok") {
		t.Errorf("the copy checks as %s", out)
	}
}
