package browsertests

import (
	"fmt"
	"os"
	"testing"
)

// inSight waits until there are at least so many elements of a selector, each whole in the window and in what scrolls it.
func inSight(b *tab, selector string, least int) {
	b.t.Helper()
	b.until(func() string {
		return eval[string](b, `(() => {
			const all = [...document.querySelectorAll(%s)];
			const cut = all.find((e) => [document.documentElement, e.closest(".scroll, .sides, .chips, dialog") ?? e].some((box, i) => {
				const r = e.getBoundingClientRect(), o = i ? box.getBoundingClientRect() : new DOMRect(0, 0, innerWidth, innerHeight);
				return r.top < o.top - 1 || r.bottom > o.bottom + 1 || r.left < o.left - 1 || r.right > o.right + 1;
			}));
			return all.length < %s ? "there are only " + all.length : cut ? "out of sight: " + cut.innerText : "";
		})()`, selector, least)
	})
}

// snapSizes saves a screenshot at each size that the viewer is designed for, and checks that none scrolls sideways.
func snapSizes(b *tab, name string) {
	b.t.Helper()
	for _, size := range [][2]int64{{1920, 1080}, {390, 844}, {1366, 650}} {
		b.resize(size[0], size[1])
		b.until(func() string {
			return unless(eval[bool](b, `document.documentElement.scrollWidth <= innerWidth`), fmt.Sprint(name, " is wider than ", size[0]))
		})
		b.snap(fmt.Sprint(name, "-", size[0]))
	}
}

func TestAComparisonFitsALaptop(t *testing.T) {
	b := open(t, site(t, "real", "../gallery/vllm.jsonl.zst")+"#t=5")
	b.resize(1366, 650)
	b.click("^What if")
	b.fill(`[name="knob max_num_seqs"]`, "2")
	inSight(b, "dialog :is(input, select, .primary)", 8)
	snapSizes(b, "what-if")
	b.click("^Simulate$")
	b.shows("#scope", "simulation of A's unchanged settings")
	inSight(b, "#conclusion, .shifts tr, .sides section", 20)
	snapSizes(b, "compare")
	b.press("t")
	b.link("#mode=compare&t=5&from=2&to=9")
	b.shows("#scope", "Only the selected range")
	inSight(b, "#conclusion, .shifts tr, .sides section", 20)
	snapSizes(b, "compare-range")
}

func TestAWhatIfOnATraceFitsALaptop(t *testing.T) {
	b := open(t, site(t, "real", "../gallery/vllm.jsonl.zst")+"#t=5")
	b.resize(1366, 650)
	b.pick(write(t, "trace.csv", []byte("input_length,output_length\n374,44\n396,109\n")))
	b.shows("#assumed", "on h100")
	b.choose("^GPU$", "l4")
	b.shows("#assumed", "on l4")
	b.until(func() string {
		field := eval[[2]string](b, `((e) => [e.value, e.nextElementSibling.innerText])(document.querySelector('[name="knob num_blocks"]'))`)
		return unless(field[1] == "by default "+field[0], "the pool's field has "+field[0]+", and under it "+field[1])
	})
	inSight(b, "dialog :is(input, select, .primary, .warning:not(:empty))", 12)
	snapSizes(b, "what-if-trace")
}

func TestTheHeaderHoldsFiveLongNamesOnOneLine(t *testing.T) {
	var files []string
	for day, blocks := range []string{"150", "800", "1200", "1600", "2000"} {
		file := made(t, "compared-"+blocks+".jsonl.zst", "simulate", "gen:chat,sessions=12,turns=3,rate=4,think=2,output=30", "--num-blocks", blocks)
		files = append(files, write(t, fmt.Sprintf("production-chat-eu-west-2026-03-1%d-evening-peak.jsonl.zst", day), must(os.ReadFile(file))))
	}
	b := open(t, site(t, "five", files...)+"#t=3")
	b.resize(1366, 650)
	oneLine := func(files int) {
		t.Helper()
		inSight(b, ".top :is(.file, .toolbar button)", files+5)
		if height := eval[float64](b, `document.querySelector(".top").offsetHeight`); height > 44 {
			t.Errorf("with %d files, the header is %v pixels high", files, height)
		}
	}
	b.shows("#differences", `num_blocks\s+150\s+800`)
	oneLine(5)
	snapSizes(b, "five-files")
	b.click("^5 files")
	b.click("^Make .*-14-.* B$")
	b.snap("files")
	b.click("-12-evening-peak.jsonl.zst$")
	b.shows(".top .badge", "simulated")
	oneLine(5)
	b.snap("five-files-one-shown")
	b.click("^Close .*-11-")
	b.click("^Close .*-13-")
	oneLine(3)
	if over := eval[float64](b, `document.querySelector("#trail").scrollWidth - document.querySelector("#trail").clientWidth`); over > 1 {
		t.Errorf("a long name runs %v pixels out of the trail", over)
	}
	b.snap("three-files")
	b.click("^Side by side$")
	b.shows("#differences", `num_blocks\s+150\s+2,000`)
}
