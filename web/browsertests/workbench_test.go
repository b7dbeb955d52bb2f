package browsertests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

func number(text string) float64 {
	return must(strconv.ParseFloat(strings.ReplaceAll(text, ",", ""), 64))
}

const countsPattern = `(?s)in use ([\d,]+).*shared ([\d,]+).*cached, idle ([\d,]+).*empty ([\d,]+)`

func TestWorkbenchShowsAHit(t *testing.T) {
	b := open(t, site(t, "small", twoRequests(t))+"#step=8")
	b.shows(".badge", "^simulated$")
	b.shows("#step", "^step 8 of 20$")
	b.shows("#counts", `(?s)in use 3\b.*shared 2\b.*cached, idle 0\b.*empty 18\b.*hashed 3\b`)
	b.shows("#tokens", "^5 / 16$")
	b.shows("#seats", "^2 / 8$")
	b.shows("#duration", "^700 ms$")
	b.shows("#totals", `so far: 40\.0% hit`)
	b.shows("#running", `(?s)B\s+prefill.*A\s+decode`)
	b.paints("budget", "prefill", 0.2, 0.25) // 4 tokens of 16, less the label
	b.paints("pool", "shared", 0.02, 0.2)

	unselected := b.coverage("pool", "ink")
	b.clickAt(b.find("#running button", "^B", 0.5, 0.5))
	b.shows("#status", "^prefill · 20 computed · 16 hit · 0 generated$")
	b.shows("#prompt", `16\s+hit, filled by A`)
	b.paints("pool", "ink", 2*unselected+0.002, 0.2) // its blocks are outlined
	b.snap("workbench-24")

	second := b.find(".pool canvas", "", 2.5/8, 0.2) // eight to a row, after the null block
	b.showsTip(second, `^Block 2\nshared by 2, hashed\nA, B$`)
	b.clickAt(second)
	b.shows("#owners", `(?s)A has it at place 1.*B has it at place 1`)
	b.shows("#block-life", "(?s)A.*B")
	b.until(func() string {
		return unless(strings.Contains(eval[string](b, "location.hash"), "step=8&req=2&block=2"), "the address is stale")
	})

	b.clickAt(b.find("#owners button", "^A$", 0.5, 0.5))
	b.click("^Text$")
	b.shows("#text", `plain words\.\s+It cuts its memory into \w+$`)
	b.press(kb.ArrowRight)
	b.shows("#text", `It cuts its memory into \w+\W*\w*$`)
	b.shows("#step", "^step 9 ")
	b.press(kb.ArrowLeft + kb.ArrowLeft)
	b.shows("#step", "^step 7 ")
	b.shows("#counts", `shared 0\b`)

	b.click("^Events$")
	b.shows(".events button", "B arrives") // the next event, once the log has caught up
	b.clickAt(b.find(".events button", "A is admitted", 0.5, 0.5))
	b.shows("#step", "^step 1 ")
	b.press(kb.End)
	b.shows("#counts", `(?s)in use 0\b.*cached, idle 6\b`)
	b.press("?")
	b.shows("dialog[open]", "play or pause")
}

func unless(ok bool, complaint string) string {
	if ok {
		return ""
	}
	return complaint
}

func TestPlayingAndSeeking(t *testing.T) {
	b := open(t, site(t, "small", twoRequests(t)))
	b.shows("#step", "^step 2 ") // it plays by itself
	b.choose("Speed", "100")
	b.shows("#step", "^step 20 ")
	b.find("button", "^Play$", 0, 0)
	b.choose("Speed", "0.05")
	b.click("Restart")
	b.shows("#step", "before the first step")
	b.press(" ")
	b.find("button", "^Play$", 0, 0)
	early, late := playheadAt(b, 2, onPlot), playheadAt(b, 16, onPlot)
	b.clickAt(&point{(early.X + late.X) / 2, early.Y})
	addressHas(b, "t", 9, 14/(late.X-early.X))  // to a pixel
	b.link("#q=100%&t=nonsense&zoom=-4&req=99") // a damaged link
	b.shows("#detail", "no such request")

	// Ten idle minutes pass within the test's patience only if they are skipped.
	b.pick(made(t, "sparse.jsonl", "simulate", "gen:bursts,bursts=2,size=2,output=5,every=600", "--num-blocks", "500"))
	b.shows("#time", `^10:0`)
}

// The picture and the counts must agree with the snapshot form, which the command line makes by another path.
func TestPoolAtEverySize(t *testing.T) {
	for _, size := range []struct {
		blocks   int
		workload string
	}{{2000, "gen:chat,sessions=30,turns=2,output=40,rate=10,think=1"}, {100_000, "gen:documents,requests=40,documents=30,length=30000,output=8,rate=8"}} {
		t.Run(strconv.Itoa(size.blocks), func(t *testing.T) {
			name := fmt.Sprint("pool-", size.blocks)
			file := made(t, name+".jsonl.zst", "simulate", size.workload, "--num-blocks", strconv.Itoa(size.blocks), "--no-async-scheduling")
			lines := bytes.Split(kvreel(t, "convert", file, "--format", "snapshots", "-o", "-"), []byte("\n"))
			b := open(t, site(t, name, file)+"#t=0")
			for _, share := range []float64{0.9, 0.3, 0.6} {
				at := int(share * float64(len(lines)))
				for !bytes.Contains(lines[at], []byte(`"type":"step"`)) {
					at++
				}
				compareWithSnapshot(b, lines[at], size.blocks)
			}
			b.snap("workbench-" + strconv.Itoa(size.blocks))
			b.clickAt(b.find("#running button", "", 0.5, 0.5))
			b.paints("pool", "ink", 0.002, 0.5)
			b.press(kb.Escape + "zzzzzzzz")
			b.clickAt(b.find(".pool canvas", "", 0.52, 0.42))
			block := number(b.shows("#detail h2", `^Block (\d+)$`)[1])
			if block < 0.4*float64(size.blocks) || block > 0.6*float64(size.blocks) {
				t.Errorf("the middle of the pool shows block %v", block)
			}
			b.do(chromedp.DragAndDropXY(400, 450, 400, 260, 4))
			b.clickAt(b.find(".pool canvas", "", 0.52, 0.42))
			b.until(func() string {
				return unless(number(b.shows("#detail h2", `^Block (\d+)$`)[1]) > block, "dragging up does not bring later blocks")
			})
			b.snap("workbench-close-" + strconv.Itoa(size.blocks))
		})
	}
}

func compareWithSnapshot(b *tab, line []byte, blocks int) {
	b.t.Helper()
	var step struct {
		Timestamp float64
		Payload   struct {
			Snapshot struct {
				Pool struct {
					Refs   []int `json:"ref_counts"`
					Hashed []bool
				} `json:"block_pool"`
			}
		}
	}
	check(b.t, json.Unmarshal(line, &step))
	var used, shared, cached, empty int
	pool := step.Payload.Snapshot.Pool
	for block := 1; block < blocks; block++ {
		switch {
		case pool.Refs[block] == 1:
			used++
		case pool.Refs[block] > 1:
			shared++
		case pool.Hashed[block]:
			cached++
		default:
			empty++
		}
	}
	b.link(fmt.Sprint("#order=id&t=", step.Timestamp))
	want := fmt.Sprint(used, shared, cached, empty)
	b.until(func() string {
		m := b.shows("#counts", countsPattern)
		got := fmt.Sprint(number(m[1]), number(m[2]), number(m[3]), number(m[4]))
		return unless(got == want, "the pool shows "+got+", and the snapshot has "+want)
	})
	if share := float64(empty) / float64(blocks); blocks > 10_000 { // where blocks are plain pixels; no mark tints an empty one
		b.paints("pool", "empty", share-0.01, share+0.01)
	}
}

func TestRealRecordingInView(t *testing.T) {
	file := root + "/web/gallery/vllm.jsonl.zst"
	var report struct{ Preemptions, Requests int }
	check(t, json.Unmarshal(kvreel(t, "report", file, "--json"), &report))
	address, stop := serve(t, "view", file, "--no-open")
	b := open(t, address+"#t=1e9")
	b.shows(".badge", "^recorded$")
	b.shows(".notes", "stand-in model")
	b.shows("#totals", fmt.Sprintf(`· %d preemptions$`, report.Preemptions))
	b.shows("#summary", fmt.Sprintf(`Requests\s+%d\b`, report.Requests))
	b.paints("lanes", "used", 0.3, 1)
	b.paints("overview", "preempted", 0.0001, 0.1)
	if stop := b.text("#stop"); !regexp.MustCompile("Nobody is waiting").MatchString(stop) {
		t.Errorf("at the end the scheduler shows %q", stop)
	}
	check(t, stop())
}
