package browsertests

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/profiler"
	"github.com/chromedp/chromedp"
)

func TestZCPU(b *testing.T) {
	address := site(b, "fleet-16-site", "/tmp/viewer/run16") + "#t=100&req=900"
	t := newTab(b)
	t.resize(1366, 650)
	t.inject(frameProbe + probe)
	t.visit(address)
	eval[float64](t, `when(() => text("fleet-legend").includes("prefix") && !text("progress"))`)
	must(chromedp.Call(t.ctx, performance.Enable, performance.EnableParams{}))
	cpu := func() (float64, float64) {
		for _, m := range must(chromedp.Call(t.ctx, performance.GetMetrics, struct{}{})).Metrics {
			if m.Name == "ThreadTime" {
				return m.Value, eval[float64](t, "work.length")
			}
		}
		return 0, 0
	}
	t.press(" ")
	time.Sleep(3*time.Second)
	c0, f0 := cpu()
	time.Sleep(8 * time.Second)
	c1, f1 := cpu()
	fmt.Println("cpu ms/frame", 1000*(c1-c0)/(f1-f0), "frames", f1-f0)
	must(chromedp.Call(t.ctx, profiler.Enable, struct{}{}))
	must(chromedp.Call(t.ctx, profiler.Start, struct{}{}))
	time.Sleep(10 * time.Second)
	p := must(chromedp.Call(t.ctx, profiler.Stop, struct{}{})).Profile
	self := map[string]int64{}
	for _, n := range p.Nodes {
		self[n.CallFrame.FunctionName] += n.HitCount
	}
	var names []string
	for n := range self { names = append(names, n) }
	slices.SortFunc(names, func(a, b string) int { return int(self[b]-self[a]) })
	for _, n := range names[:45] { fmt.Println(self[n], n) }
	fmt.Println("total", len(p.Samples))
}
