//go:build vllm

package main

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/vllm/lab"
	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

// TestVLLMPrometheus has a real Prometheus scrape the recorder of a real engine, whose cache is warm when it attaches.
// Two bursts of requests follow, with a rest between them, which gives a span with no request across its edge.
func TestVLLMPrometheus(t *testing.T) {
	needPrometheus(t)
	d, r := newDesk(t), newRecordRunInTurn(t)
	d.dir = r.dir
	d.must(tap.Install(r.dir))
	engine := lab.Start(t, lab.Versions[len(lab.Versions)-1], tap.Env(r.dir, r.path("tap"), false))
	sendBurst(t, engine.URL, 0, 4)

	const file, burst = "window.jsonl.zst", 24
	r.start("--attach", "lab=tap", "--keep", "10m", "-o", file, "--metrics", "0", "--save-on", "preemptions=2/m", "--save-dir", "saved")
	p := startPrometheus(r)
	p.awaitResult("kvreel_blocks")
	sendBurst(t, engine.URL, 100, burst)
	rest := p.awaitIdle(burst)
	time.Sleep(time.Second) // far more than the two clocks differ
	sendBurst(t, engine.URL, 200, burst)
	end := p.awaitIdle(2 * burst)

	promtool(t, r.scrapeText(), "check", "metrics")
	promtool(t, "", "check", "rules", "--lint-fatal", prometheusFolder+"alerts.yml")
	p.checkDashboard(end)
	p.checkAlerts(end)
	r.end(syscall.SIGINT, 0, fmt.Sprint(2*burst, " requests"))

	var whole, second analysis.Summary
	d.decodeReport(&whole, "--no-trials", file)
	began, err := time.Parse(time.RFC3339, whole.StartUTC)
	d.must(err)
	d.decodeReport(&second, "--no-trials", file, "--from", fmt.Sprint(rest.Sub(began).Seconds()+0.5))
	totals, growth := p.totals(end), p.totals(end)
	for series, before := range p.totals(rest) {
		growth[series] -= before
	}
	compareWithReport(t, "in all", totals, whole)
	compareWithReport(t, "in the second burst", growth, second)
	p.compareWithPool(file, totals, end)

	for _, series := range []string{
		"ttft_seconds_total no_blocks", "ttft_seconds_total behind", "prompt_tokens_total hit", "prompt_tokens_total evicted",
		"preemptions_total", "recomputed_tokens_total", "evicted_block_age_seconds_count", "evicted_blocks_of_unknown_age_total",
	} {
		if totals[series] == 0 {
			t.Errorf("the load gave no %s", series)
		}
	}
}

// sendBurst sends requests all at once, and waits for them. Each begins with one of 12 prefixes of 4 blocks, which two
// neighbours share, and grows to 13 of the pool's 63 blocks.
func sendBurst(t *testing.T, url string, first, count int) {
	server, err := client.New(url, "")
	if err != nil {
		t.Fatal(err)
	}
	var clients sync.WaitGroup
	for i := range count {
		clients.Go(func() {
			prompt := slices.Concat(slices.Repeat([]int32{int32(10 + i/2%12)}, 64), slices.Repeat([]int32{int32(1000 + first + i)}, 20))
			request := &client.Request{ID: fmt.Sprint(first + i), Model: lab.Model, MaxTokens: 120, Forced: true}
			if _, err := server.Stream(t.Context(), request, client.TokenPrompt(prompt), time.Now(), func() {}); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
}

// awaitIdle returns a moment at which Prometheus has that many requests as ended, and their blocks as freed.
func (p prometheusServer) awaitIdle(requests int) time.Time {
	return p.awaitResult(fmt.Sprintf(`sum(kvreel_requests_ended_total) == %d and sum(kvreel_blocks{state="in_use"}) == 0`, requests))
}

// totals returns the counters, summed over engines, by name and then any cause, class or ending.
func (p prometheusServer) totals(at time.Time) map[string]float64 {
	sums := map[string]float64{}
	for _, s := range p.query(`{__name__=~"kvreel_.*_(total|count|sum)"}`, at) {
		name := strings.TrimPrefix(string(s.Metric[model.MetricNameLabel]), "kvreel_")
		sums[strings.TrimSpace(name+" "+string(s.Metric["cause"]+s.Metric["class"]+s.Metric["ending"]))] += float64(s.Value)
	}
	return sums
}

// compareWithReport allows a microsecond, since a report rounds its means.
func compareWithReport(t *testing.T, span string, totals map[string]float64, s analysis.Summary) {
	t.Helper()
	want := map[string]float64{}
	for series := range totals {
		if strings.Contains(series, " ") {
			want[series] = 0 // a report lists only what occurred
		}
	}
	maps.Copy(want, map[string]float64{
		"requests_total": float64(s.Requests), "requests_ended_total completed": float64(s.Completed), "first_tokens_total": float64(s.TTFT.Count),
		"preemptions_total": float64(s.Preemptions), "recomputed_tokens_total": float64(s.RecomputedTokens),
		"preemption_lost_seconds_total": float64(s.PreemptionLoss), "uncosted_preemptions_total": 0,
		"evicted_block_age_seconds_count": float64(s.EvictedAge.Count), "evicted_blocks_of_unknown_age_total": float64(s.EvictedUnknownAge),
		"evicted_block_age_seconds_sum": float64(s.EvictedAge.Mean) * float64(s.EvictedAge.Count),
		"gaps_total":                    float64(s.Gaps), "out_of_sight_seconds_total": float64(s.GapSeconds),
	})
	for _, c := range s.TTFTCauses {
		want["ttft_seconds_total "+string(c.Cause)] = float64(c.Total)
	}
	for _, c := range s.PromptClasses {
		want["prompt_tokens_total "+string(c.Class)] = float64(c.Tokens)
	}
	for _, series := range slices.Sorted(maps.Keys(want)) {
		if got, there := totals[series]; !there || !(math.Abs(got-want[series]) <= 1e-6) {
			t.Errorf("%s, %s is %v in Prometheus (there: %v) and %v in the report", span, series, got, there, want[series])
		} else if got != 0 {
			t.Logf("%s, %s is %.6f in both", span, series, got)
		}
	}
}

// compareWithPool holds the blocks and their evictions to the state at the end of the recording.
func (p prometheusServer) compareWithPool(file string, totals map[string]float64, at time.Time) {
	reader, err := store.Open(p.path(file))
	if err != nil {
		p.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	last, err := state.New(reader.Header)
	if err == nil {
		err = reader.Each(last.Apply)
	}
	if err != nil {
		p.Fatal(err)
	}
	if got := totals["evicted_block_age_seconds_count"] + totals["evicted_blocks_of_unknown_age_total"]; got != float64(last.Totals.Evictions) {
		p.Errorf("%v blocks were evicted by Prometheus, and %d by the recording", got, last.Totals.Evictions)
	}
	for state, want := range map[string]int{"in_use": last.Pool.Used + last.Pool.Shared, "cached": last.Pool.Cached, "empty": last.Pool.Empty} {
		if got := p.query(fmt.Sprintf("kvreel_blocks{state=%q}", state), at); len(got) != 1 || int(got[0].Value) != want {
			p.Errorf("%v, want %d %s", got, want, state)
		}
	}
}

func (p prometheusServer) expectData(query string, at time.Time) model.Vector {
	p.Helper()
	result := p.query(query, at)
	if len(result) == 0 || slices.ContainsFunc(result, func(s *model.Sample) bool { return math.IsNaN(0 * float64(s.Value)) }) {
		p.Errorf("%s has no data, or some is NaN or infinite: %v", query, result)
	}
	return result
}

// checkDashboard fills in the variables as Grafana does, each from its own query, and runs every panel's queries.
func (p prometheusServer) checkDashboard(at time.Time) {
	var dashboard struct {
		Templating struct {
			List []struct{ Name, Type, Query string }
		}
		Panels []struct {
			Title, Type string
			Targets     []struct{ Expr, LegendFormat string }
		}
	}
	if err := json.Unmarshal([]byte(readText(p.T, dashboardFile)), &dashboard); err != nil || len(dashboard.Panels) == 0 {
		p.Fatal("no panels: ", err)
	}
	variables := []string{"$__rate_interval", "5m"}
	fill := func(query string) string { return strings.NewReplacer(variables...).Replace(query) }
	for _, v := range dashboard.Templating.List {
		if v.Type == "query" {
			call := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`).FindStringSubmatch(v.Query)
			for _, s := range p.expectData(fill(call[1]), at) {
				variables = append(variables, "$"+v.Name, string(s.Metric[model.LabelName(call[2])]))
			}
		}
	}
	queries := 0
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 && panel.Type != "row" {
			p.Errorf("%q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries++
			for _, s := range p.expectData(fill(target.Expr), at) {
				for _, label := range regexp.MustCompile(`{{(\w+)}}`).FindAllStringSubmatch(target.LegendFormat, -1) {
					if s.Metric[model.LabelName(label[1])] == "" {
						p.Errorf("the legend of %q needs %s, which %v lacks", panel.Title, label[1], s)
					}
				}
			}
		}
	}
	p.Logf("ran the dashboard's %d queries", queries)
}

// checkAlerts expects data on the left of each alert's comparisons, and Prometheus to evaluate every rule.
func (p prometheusServer) checkAlerts(at time.Time) {
	var rules struct {
		Groups []struct {
			Rules []struct{ Name, Query, Health, LastError string }
		}
	}
	if err := p.get("rules", &rules); err != nil || len(rules.Groups) == 0 {
		p.Fatal("no rules: ", err)
	}
	limit := regexp.MustCompile(` (==|>) [\d.]+( or |$)`)
	for _, group := range rules.Groups {
		for _, rule := range group.Rules {
			measured := limit.Split(rule.Query, -1)
			if rule.Health != "ok" || len(measured) < 2 {
				p.Errorf("%+v is unhealthy or has no limit", rule)
			}
			for _, query := range measured[:len(measured)-1] {
				p.expectData(query, at)
			}
		}
	}
}
