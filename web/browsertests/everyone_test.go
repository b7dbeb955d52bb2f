package browsertests

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

const axeVersion = "4.14.1"

// axe returns axe-core's script, which it fetches once into the user's cache.
func axe(t *testing.T) string {
	dir := filepath.Join(must(os.UserCacheDir()), "kvreel", "axe-core-"+axeVersion)
	script := filepath.Join(dir, "node_modules", "axe-core", "axe.min.js")
	if _, err := os.Stat(script); err != nil {
		out, err := exec.Command(program(t, "npm"), "install", "--prefix", dir, "--ignore-scripts", "--no-audit", "--no-fund", "axe-core@"+axeVersion).CombinedOutput()
		if err != nil {
			t.Fatalf("installing axe-core: %v\n%s", err, out)
		}
	}
	return string(must(os.ReadFile(script)))
}

// audit reports the serious faults that axe, which must have been injected, finds in the page.
func (b *tab) audit(what string) {
	b.t.Helper()
	for _, fault := range eval[[]string](b, `axe.run({preload: false}).then((r) => r.violations.filter((v) => ["serious", "critical"].includes(v.impact)).
		map((v) => v.id + ": " + v.nodes.slice(0, 3).map((n) => n.target + " " + n.failureSummary).join("; ")))`) {
		b.t.Errorf("%s: %s", what, fault)
	}
}

func TestAccessibility(t *testing.T) {
	script := axe(t)
	for _, theme := range []string{"dark", "light"} {
		t.Run(theme, func(t *testing.T) {
			b := newTab(t)
			b.prefer("prefers-color-scheme", theme, "prefers-reduced-motion", "reduce")
			b.inject(script)
			b.visit(site(t, "public"))
			for _, stop := range []struct{ link, selector, text string }{
				{"", "#caption", "LLM server"},
				{"#mode=tour&scene=preemption&t=10.5", "#caption", "Preemption"},
				{"#mode=tour&scene=preemption&t=10.5&recap=1", "#caption", "Now watch"},
				{"#mode=playground", "h1", "Playground"},
				{"#mode=gallery", "h1", "Gallery"},
				{"#mode=stage&scene=burst&t=14&picture=change", ".chooser", "Simulate"},
				{"#scene=burst&t=14", "#findings", "Worst case"},
				{"#scene=burst&t=14&req=235&tab=table", "#table-count", "of 600"},
				{"#scene=burst&t=14&block=900&tab=charts", ".charts", "Distributions"},
				{"#scene=burst&t=14&tab=cues", "#cues", "Choose a cue"},
			} {
				b.link(stop.link)
				b.shows(stop.selector, stop.text)
				b.audit(stop.link)
			}
			b.click(`^1\s`)
			b.shows("#cues", "Remove")
			b.audit("a cue in the workbench's editor")
			b.click("^Edit on the stage$")
			b.shows(".side-editor", "Spotlight")
			b.audit("the editor beside the stage")
			b.click("^Workbench$")
			b.find(".workbench", "", 0, 0)
			for _, dialog := range [][2]string{{"^Open$", "Gallery"}, {"^Share$", "PNG"}, {"Help", "pause"}, {"^What if", "Simulate"}} {
				b.click(dialog[0])
				b.shows("dialog[open]", dialog[1])
				b.audit(dialog[0])
				b.press(kb.Escape)
				b.shows("dialog[open]", `^\(absent\)$`)
			}
			b.click("^What if")
			b.click("^Simulate$")
			b.shows("#comparison", "Verdict")
			b.audit("compare")
			b.click("^Share$")
			b.shows("dialog[open]", "A link")
			b.audit("sharing a comparison")
		})
	}
}

func TestByKeyboardAlone(t *testing.T) {
	b := open(t, site(t, "small", twoRequests(t))+"#step=8")
	b.shows("#summary", "Requests")
	tabTo := func(pattern string) {
		t.Helper()
		for range 60 {
			if b.press("\t"); regexp.MustCompile(pattern).MatchString(eval[string](b, `document.activeElement.ariaLabel ?? document.activeElement.innerText`)) {
				return
			}
		}
		t.Fatalf("Tab never reaches /%s/", pattern)
	}
	tabTo("^23 blocks: 3 in use, 2 shared, 0 cached and idle, 18 empty")
	b.press(kb.ArrowRight + kb.ArrowRight)
	b.shows("#detail", `(?s)^Block 1\b.*Shared by 2`)
	tabTo(`^B\s+prefill`)
	b.press(kb.Enter)
	b.shows("#status", "16 hit")
}

func TestOnAPhone(t *testing.T) {
	b := newTab(t)
	b.resize(390, 844)
	b.visit(site(t, "public"))
	for _, stop := range [][2]string{
		{"#mode=playground", "#sent"}, {"#scene=vllm&t=5&req=20", "#answer"}, {"#scene=vllm&t=5&tab=table", "#table td"}, {"#scene=vllm&t=5&mode=stage", "#caption"},
	} {
		b.link(stop[0])
		b.find(stop[1], ".", 0, 0)
		if width := eval[int](b, "document.documentElement.scrollWidth"); width > 390 {
			t.Errorf("%s is %d pixels wide", stop[0], width)
		}
		b.snap("phone-" + regexp.MustCompile(`\W+`).ReplaceAllString(stop[0][1:], "-"))
	}
}
