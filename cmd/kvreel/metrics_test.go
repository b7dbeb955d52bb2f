//go:build unix

package main

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"
)

const (
	prometheusFolder = "../../deploy/prometheus/"
	dashboardFile    = "../../deploy/grafana/kvreel.json"
	metricsPage      = "../../docs/reference/metrics.md"
)

// metricsAddress waits until the recorder has said where its metrics are.
func (r *recordRun) metricsAddress() (address string) {
	r.Helper()
	said := regexp.MustCompile(`metrics are at http://(127\.0\.0\.1:[1-9]\d*)/metrics`)
	r.await("the metrics' address", func() bool { return said.MatchString(r.text("stderr")) })
	return said.FindStringSubmatch(r.text("stderr"))[1]
}

// scrapeText returns the recorder's page of metrics.
func (r *recordRun) scrapeText() string {
	r.Helper()
	reply, err := http.Get("http://" + r.metricsAddress() + "/metrics")
	if err != nil {
		r.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	page, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		r.Fatalf("%s, %v: %s", reply.Status, err, page)
	}
	return string(page)
}

// scrape returns kvreel's own series, by their names and labels without the prefix.
func (r *recordRun) scrape() map[string]float64 {
	r.Helper()
	values := map[string]float64{}
	for _, line := range regexp.MustCompile(`(?m)^kvreel_(.*) (\S+)$`).FindAllStringSubmatch(r.scrapeText(), -1) {
		value, err := strconv.ParseFloat(line[2], 64)
		if err != nil {
			r.Fatal(err)
		}
		values[line[1]] = value
	}
	return values
}

// awaitMetric returns the first scrape in which a series has that value.
func (r *recordRun) awaitMetric(series string, want float64) (values map[string]float64) {
	r.Helper()
	r.await(fmt.Sprint(series, " to be ", want), func() bool {
		values = r.scrape()
		got, there := values[series]
		return there && got == want
	})
	return values
}

// needPrometheus skips the test if Prometheus is not installed, but in CI fails it.
func needPrometheus(t *testing.T) {
	t.Helper()
	for _, program := range []string{"prometheus", "promtool"} {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skip(err)
		}
	}
}

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	cmd := exec.Command("promtool", args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %v: %v\n%s", args, err, output)
	}
}

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// metricsIn returns the names of kvreel's metrics in a text, those of a histogram's parts as the histogram's.
func metricsIn(text string) map[string]bool {
	names := map[string]bool{}
	for _, found := range regexp.MustCompile(`\b(kvreel_\w+?)(_bucket|_sum|_count)?\b`).FindAllStringSubmatch(text, -1) {
		names[found[1]] = true
	}
	return names
}

func TestMetricsAlertsFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	needPrometheus(t)
	promtool(t, "", "check", "config", "--lint-fatal", prometheusFolder+"prometheus.yml")
	promtool(t, "", "test", "rules", prometheusFolder+"alerts_test.yml")
	cases := readText(t, prometheusFolder+"alerts_test.yml")
	for _, alert := range regexp.MustCompile(`- alert: (\w+)`).FindAllStringSubmatch(readText(t, prometheusFolder+"alerts.yml"), -1) {
		if !strings.Contains(cases, "- alertname: "+alert[1]+"\n") {
			t.Errorf("%s has no case", alert[1])
		}
	}
}

func TestMetricsFollowEnginesThatComeAndGo(t *testing.T) {
	r := newRecordRun(t)
	r.start("--attach", "idle=tap0", "--attach", "busy=tap1", "--metrics", ":0", "-o", "run/")
	if got := r.awaitMetric("engines_awaited", 2); len(got) != 1 {
		t.Errorf("with no engine: %v", got)
	}

	fakeTap{}.listen(t, r.path("tap0"))
	fresh := r.awaitMetric(`blocks{engine="idle",state="empty"}`, 1)
	for series, value := range fresh {
		if strings.Contains(series, "_total") && value != 0 {
			t.Errorf("%s starts at %v", series, value)
		}
	}
	if stated := fmt.Sprintf("at most %d series", len(fresh)-1); fresh["engines_awaited"] != 1 || !strings.Contains(readText(t, metricsPage), stated) {
		t.Errorf("one engine should be awaited, and the docs should say %q: %v", stated, fresh)
	}

	engine := fakeTap{steps: 10}.listen(t, r.path("tap1"))
	r.awaitMetric(`requests_ended_total{ending="completed",engine="busy"}`, 10)
	_ = engine.Close()
	lost := r.awaitMetric(`engine_attached{engine="busy"}`, 0)
	if _, known := lost[`blocks{engine="busy",state="empty"}`]; known || lost[`engine_attached{engine="idle"}`] != 1 {
		t.Errorf("with one engine lost: %v", lost)
	}

	fakeTap{steps: 10, moreBlocks: 2}.listen(t, r.path("tap1"))
	back := r.awaitMetric(`requests_ended_total{ending="completed",engine="busy"}`, 20)
	if back[`blocks{engine="busy",state="empty"}`] != 3 || back[`gaps_total{engine="busy"}`] != 1 || back[`out_of_sight_seconds_total{engine="busy"}`] <= 0 {
		t.Errorf("after a restart with another pool: %v", back)
	}
	for series := range back {
		if _, was := fresh[strings.Replace(series, `"busy"`, `"idle"`, 1)]; !was {
			t.Errorf("%s was not there from the start", series)
		}
	}
	r.end(syscall.SIGINT, 0, "recorded 20 steps")
}

func TestMetricsOfALaunchedCommand(t *testing.T) {
	r := newRecordRun(t)
	r.start(append([]string{"--metrics", "0", "--keep", "1h"}, fakeServer(2, 5)...)...)
	for rank := range 2 {
		r.awaitMetric(fmt.Sprintf(`requests_total{engine="replica %d"}`, rank), 5)
	}
	r.end(syscall.SIGTERM, 0, "recorded 10 steps")
}

func TestMetricsCountSavesAndAreAllDocumented(t *testing.T) {
	r := newRecordRun(t)
	fakeTap{steps: 10}.listen(t, r.path("tap"))
	r.start("--attach", "tap", "--keep", "1h", "--metrics", "0", "--save-on", "ttft=1m", "--save-budget", "50MB")
	before := r.awaitMetric(`requests_total{engine="rank 0"}`, 10)
	for _, trigger := range []string{"ttft", "death", "signal"} {
		for _, name := range []string{"saves_total", "saves_held_back_total"} {
			if value, there := before[fmt.Sprintf("%s{trigger=%q}", name, trigger)]; !there || value != 0 {
				t.Errorf("%s of %s does not start at zero: %v", name, trigger, before)
			}
		}
	}
	if err := r.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		t.Fatal(err)
	}
	r.awaitMetric(`saves_total{trigger="signal"}`, 1)
	saves, _ := filepath.Glob(r.path("saved/*-signal.*")) // the pattern is well formed
	if len(saves) != 1 {
		t.Fatal("the saves are ", saves)
	}
	if after := r.awaitMetric("saved_bytes", float64(len(readText(t, saves[0])))); after["save_budget_bytes"] != 50e6 {
		t.Error(after)
	}

	served := metricsIn(r.scrapeText())
	for _, file := range []string{metricsPage, dashboardFile} {
		if diff := cmp.Diff(served, metricsIn(readText(t, file))); diff != "" {
			t.Errorf("%s lacks (-) or makes up (+) metrics:\n%s", file, diff)
		}
	}
}

func TestMetricsOnAFullDisk(t *testing.T) {
	r := newRecordRun(t)
	fakeTap{steps: 200}.listen(t, r.path("tap"))
	r.startCommand(limited("--attach", "a=tap", "--keep", "1h", "--metrics", "0"))
	r.awaitMetric(`writing{engine="a"}`, 0)
	r.awaitMetric(`requests_total{engine="a"}`, 200)
}

func TestMetricsWithStalledScrapersCostNoEvent(t *testing.T) {
	r := newRecordRun(t)
	r.start("--attach", "a=tap", "--metrics", "0")
	for _, request := range []string{"", "GET /met", "GET /metrics HTTP/1.0\r\n\r\n", "GET /metrics HTTP/1.0\r\nContent-Length: 9\r\n\r\n"} {
		conn, err := net.Dial("tcp", r.metricsAddress())
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = conn.Close() }()
		fmt.Fprint(conn, request)
	}
	fakeTap{steps: 100}.listen(t, r.path("tap"))
	r.awaitMetric(`requests_ended_total{ending="completed",engine="a"}`, 100)
	r.end(syscall.SIGINT, 0, "recorded 100 steps")
	if got := r.read("events.jsonl"); got.steps != 100 || got.gaps != 0 {
		t.Errorf("%+v", got)
	}
}

func TestMetricsAddressIsRefusedBeforeAnythingIsReplaced(t *testing.T) {
	r := newRecordRun(t)
	busy, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = busy.Close() }()
	if err := os.WriteFile(r.path("events.jsonl"), []byte("earlier"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		address string
		status  int
		says    string
	}{
		{busy.Addr().String(), 1, "--metrics: listen tcp4 " + busy.Addr().String() + ": bind: address already in use"},
		{"99999", 2, `--metrics: "99999" is no address`},
		{"", 2, `--metrics: "" is no address`},
	} {
		r.start(append([]string{"--force", "--metrics", c.address}, fakeServer(1, 5)...)...)
		r.end(0, c.status, c.says)
		if r.text("events.jsonl") != "earlier" || r.text("pids") != "" {
			t.Errorf("with %q, the recording was replaced or the command started", c.address)
		}
	}
}
