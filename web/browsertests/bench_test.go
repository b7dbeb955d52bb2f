package browsertests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/systeminfo"
	"github.com/chromedp/chromedp"
)

// probe is injected into the page. when(test) gives the time of the frame in which a test of the page first held.
const probe = `
	when = (test) => new Promise((resolve) => {
		const look = () => (test() ? resolve(performance.now()) : requestAnimationFrame(look));
		look();
	});
	text = (id) => document.getElementById(id)?.textContent ?? "";
	drawn = (kind) => document.querySelector("." + kind + " canvas")?.style && document.querySelector("." + kind + " canvas").width !== 300;
	picture = when(() => text("counts") && drawn("pool"));
	analysed = when(() => text("summary") && !text("progress") && text("detail").includes("whole recording"));
	moving = when(() => drawn("stage"));
	const restore = CanvasRenderingContext2D.prototype.restore; // each picture of the pool ends by lifting its clip
	poolDrawn = 0;
	CanvasRenderingContext2D.prototype.restore = function () {
		restore.call(this);
		if (this.canvas.closest(".pool")) poolDrawn ||= performance.now();
	};
	stalls = [0];
	new PerformanceObserver((list) => stalls.push(...list.getEntries().map((e) => e.duration))).observe({type: "longtask"});
`

func probed(b *testing.B, address string) *tab {
	t := newTab(b)
	t.inject(probe)
	must(chromedp.Call(t.ctx, network.Disable, struct{}{})) // or the page would keep every response for the debugger
	time.Sleep(time.Second)                                 // the browser is still making this profile and removing the last
	t.visit(address)
	return t
}

func (b *tab) close() { check(b.t, chromedp.Cancel(b.ctx)) }

func quantile(values []float64, q float64) float64 {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1))]
}

// medians reports the median of each figure that run returns, by unit, and logs their spread.
func medians(b *testing.B, run func() map[string]float64) {
	all := map[string][]float64{}
	for b.Loop() {
		for unit, value := range run() {
			all[unit] = append(all[unit], value)
		}
	}
	b.ReportMetric(0, "ns/op")
	var spreads []string
	for _, unit := range slices.Sorted(maps.Keys(all)) {
		b.ReportMetric(quantile(all[unit], 0.5), unit)
		spreads = append(spreads, fmt.Sprintf("%.4g to %.4g %s", slices.Min(all[unit]), slices.Max(all[unit]), unit))
	}
	b.Log(strings.Join(spreads, ", "))
}

// hours returns "the hour" of docs/internals/performance.md, or that many in a row.
func hours(b *testing.B, n int) string {
	workload := fmt.Sprintf("gen:chat,sessions=%d,turns=4,system=512,input=4400,output=340,rate=0.85,think=30", 3008*n)
	if trace, err := exec.Command("zstd", "-dc", filepath.Join(root, "../shared/workloads/traces/mooncake_conversation.jsonl.zst")).Output(); err == nil {
		var repeated bytes.Buffer
		for i := range n {
			for line := range bytes.Lines(trace) {
				var r struct {
					Timestamp int   `json:"timestamp"`
					Input     int   `json:"input_length"`
					Output    int   `json:"output_length"`
					Hashes    []int `json:"hash_ids"`
				}
				check(b, json.Unmarshal(line, &r))
				r.Timestamp += i * 3_600_000
				for j := range r.Hashes {
					r.Hashes[j] += i * 10_000_000
				}
				check(b, json.NewEncoder(&repeated).Encode(r))
			}
		}
		workload = write(b, "trace.jsonl", repeated.Bytes())
	} else {
		b.Log("../shared or zstd is absent, so the workload is generated")
	}
	return made(b, fmt.Sprintf("hours-%d.jsonl.zst", n), "simulate", workload, "--gpu", "h100", "--model", "llama-3.1-8b", "--num-blocks", "30000",
		"--max-num-batched-tokens", "8192", "--max-num-seqs", "256", "--time-scale", "3")
}

// peakMemory returns the most memory, in MB, that any page's process has had resident. Its worker is in that process.
func peakMemory(t *tab) (peak float64) {
	for _, process := range must(chromedp.CallBrowser(t.ctx, systeminfo.GetProcessInfo, struct{}{})).ProcessInfo {
		status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.ID)) // elsewhere than Linux it reports 0
		if m := regexp.MustCompile(`VmHWM:\s+(\d+)`).FindSubmatch(status); m != nil && process.Type == "renderer" {
			peak = max(peak, number(string(m[1]))*1024/1e6)
		}
	}
	return peak
}

// seek times 200 seeks to random steps, from changing the address until the pool is drawn, and until the text follows.
func seek(t *tab, figures map[string]float64) {
	var pictures, texts []float64
	random, last := rand.New(rand.NewPCG(1, 2)), lastStep(t)
	for range seeksInARun {
		picture, text := timeSeek(t, "popstate", 1+random.IntN(last), 100)
		pictures, texts = append(pictures, picture), append(texts, text)
	}
	figures["seek-p50-ms"], figures["seek-p95-ms"] = quantile(pictures, 0.5), quantile(pictures, 0.95)
	figures["seek-max-ms"] = quantile(pictures, 1)
	figures["seek-text-p95-ms"], figures["peak-MB"] = quantile(texts, 0.95), peakMemory(t)
}

// BenchmarkHour times the hour's analysis in the browser against `report --no-trials`, which runs before it in each
// round. It then seeks, with the trials under way, and takes the peak of memory.
func BenchmarkHour(b *testing.B) {
	address, file := site(b, "public"), hours(b, 1)
	for _, way := range []string{"range", "file"} {
		b.Run(way, func(b *testing.B) {
			medians(b, func() map[string]float64 {
				report := timeReport(b, file)
				var t *tab
				var start float64
				if way == "file" {
					t, start = pickInto(b, address, file)
				} else {
					t = probed(b, address+"?session=../"+filepath.Base(file)+"#step=1")
				}
				defer t.close()
				picture, analysed := eval[float64](t, "picture")-start, eval[float64](t, "analysed")-start
				figures := map[string]float64{"first-picture-ms": picture, "analysed-ms": analysed, "report-ms": report, "analysed/report": analysed / report}
				t.link("#step=1")
				seek(t, figures)
				return figures
			})
		})
	}
}

// timeReport returns the milliseconds that `report --no-trials` takes.
func timeReport(b *testing.B, file string) float64 {
	time.Sleep(time.Second) // the browser is still removing the last round's profile
	start := time.Now()
	kvreel(b, "report", file, "--no-trials")
	return time.Since(start).Seconds() * 1000
}

// pickInto opens a file in a page that is standing still, and returns the page's time at that moment.
func pickInto(b *testing.B, address, file string) (t *tab, start float64) {
	t = newTab(b)
	t.prefer("prefers-reduced-motion", "reduce")
	t.inject(probe)
	t.visit(address)
	start = eval[float64](t, "moving.then(() => (stalls = [0], performance.now()))")
	t.pick(file)
	return t, start
}

func BenchmarkTenHours(b *testing.B) {
	address, file := site(b, "public"), hours(b, 10)
	medians(b, func() map[string]float64 {
		t, start := pickInto(b, address, file)
		defer t.close()
		figures := map[string]float64{
			"first-picture-ms": eval[float64](t, "picture") - start, "analysed-ms": eval[float64](t, "analysed") - start,
		}
		t.link("#step=1")
		seek(t, figures)
		return figures
	})
}

// busy keeps 256 requests running on a pool of that size.
func busy(b *testing.B, blocks string) string {
	return made(b, "busy-"+blocks+".jsonl.zst", "simulate", "gen:system-prompt,requests=5000,prompts=40,system=512,input=1200,output=600,rate=25",
		"--num-blocks", blocks, "--max-num-seqs", "256", "--max-num-batched-tokens", "8192")
}

func BenchmarkSnapshotImport(b *testing.B) {
	address := site(b, "public")
	file := made(b, "snapshots.jsonl", "convert", busy(b, "30000"), "--format", "snapshots", "--to", "156")
	size := float64(must(os.Stat(file)).Size()) / 1e6
	medians(b, func() map[string]float64 {
		t, start := pickInto(b, address, file)
		defer t.close()
		return map[string]float64{
			"MB/s": size / (eval[float64](t, "analysed") - start) * 1000, "file-MB": size,
			"longest-stall-ms": eval[float64](t, "Math.max(...stalls)"), "peak-MB": peakMemory(t),
		}
	})
}

// A frame is all that the page's thread does from one animation frame to the next: the callback, layout and painting,
// and the timers and messages in between.
const frameProbe = `
	work = [0];
	const timed = (f) => function (...args) {
		const start = performance.now();
		try { return f.apply(this, args) } finally { work[work.length - 1] += performance.now() - start }
	};
	const later = setTimeout, listen = Worker.prototype.addEventListener;
	setTimeout = (f, ...rest) => later(timed(f), ...rest);
	Worker.prototype.addEventListener = function (name, f, options) { listen.call(this, name, timed(f), options) };
	const painted = new MessageChannel();
	let begun;
	painted.port1.onmessage = () => { work[work.length - 1] = performance.now() - begun };
	requestAnimationFrame(function frame() {
		begun = performance.now();
		work.push(0);
		painted.port2.postMessage(0);
		requestAnimationFrame(frame);
	});
`

func BenchmarkFrame(b *testing.B) {
	const seconds = 10
	address := site(b, "public") + "?session=../" + filepath.Base(busy(b, "500000")) + "#t=170&req=3900"
	medians(b, func() map[string]float64 {
		t := newTab(b)
		defer t.close()
		t.inject(frameProbe)
		t.visit(address)
		t.shows("#seats", "^25[56] / 256")
		t.shows("#answer", "first token")
		t.shows("#progress", "absent")
		t.press(" ")
		frames := eval[[]float64](t, `new Promise((resolve) => { const first = work.length; setTimeout(() => resolve(work.slice(first, -1)), %s) })`, 1000*seconds)
		t.snap("frame")
		return map[string]float64{"p50-ms": quantile(frames, 0.5), "p95-ms": quantile(frames, 0.95), "frames/s": float64(len(frames)) / seconds}
	})
}
