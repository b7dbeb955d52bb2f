package replay

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
	"github.com/kvreel/kvreel/recorder/workload"
	"github.com/kvreel/kvreel/recorder/workload/prompt"
)

// mockReport is what the mock saw: when each request had arrived in full, in Unix nanoseconds, and the most at once.
type mockReport struct {
	Arrivals map[string]int64
	Peak     int
}

// TestMain doubles as the benchmarks' mock. In a process of its own, its memory and collector are not the driver's.
func TestMain(m *testing.M) {
	gap, err := time.ParseDuration(os.Getenv("KVREEL_MOCK_TOKEN_GAP"))
	if err != nil {
		os.Exit(m.Run())
	}
	var mu sync.Mutex
	report, streams := mockReport{Arrivals: map[string]int64{}}, 0
	mock := &clienttest.Server{TokenGap: gap}
	mock.Intercept = func(w http.ResponseWriter, r *clienttest.Request) bool {
		mu.Lock()
		streams++
		report.Arrivals[r.ID], report.Peak = r.Arrived.UnixNano(), max(report.Peak, streams)
		mu.Unlock()
		mock.Generate(w, r)
		mu.Lock()
		streams--
		mu.Unlock()
		return true
	}
	server := httptest.NewServer(mock)
	fmt.Println(server.URL)
	_, _ = io.Copy(io.Discard, os.Stdin)
	server.Close()
	_ = json.NewEncoder(os.Stdout).Encode(report)
}

// replayOnMock replays and records requests of 16-token hash blocks that arrive evenly.
func replayOnMock(b *testing.B, count, promptLen, outputLen int, rate float64, tokenGap time.Duration) (*TraceRun, mockReport) {
	cmd := exec.Command(os.Args[0])
	cmd.Env = append(os.Environ(), "KVREEL_MOCK_TOKEN_GAP="+tokenGap.String())
	stdin, _ := cmd.StdinPipe()
	stdout, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	defer func() { _, _ = stdin.Close(), cmd.Wait() }()
	out := bufio.NewReader(stdout)
	url, _ := out.ReadString('\n')

	w := &workload.Workload{HashBlockSize: 16}
	ids := make([]workload.HashID, promptLen/16+count)
	for i := range ids {
		ids[i] = workload.HashID(i)
	}
	for i := range count {
		w.Requests = append(w.Requests, workload.Request{
			ID: strconv.Itoa(i), Arrival: float64(i) / rate, InputLength: promptLen, OutputLength: outputLen,
			HashIDs: ids[i : i+promptLen/16], HashedTokens: promptLen,
		})
	}
	s := open(b, Target{BaseURL: strings.TrimSpace(url), Recording: filepath.Join(b.TempDir(), "events.jsonl.zst")})
	run, err := s.Replay(b.Context(), &Trace{Workload: w, Vocabulary: &prompt.Vocabulary{Size: 151669}, BlockSize: 16})
	if err != nil {
		b.Fatal(err)
	} else if err := run.Err(); err != nil {
		b.Fatal(err)
	}
	s.Close()
	_ = stdin.Close()
	var report mockReport
	if err := json.NewDecoder(out).Decode(&report); err != nil {
		b.Fatal(err)
	}
	return run, report
}

// BenchmarkThousandStreams reports how late requests are, by the driver's clock and as they reach the mock.
// Steady: 250 requests a second for 12 s, each streaming for over 4 s. Burst: 1,000 that are due at the same instant.
func BenchmarkThousandStreams(b *testing.B) {
	for _, c := range []struct {
		name  string
		count int
		rate  float64
	}{{"steady", 3000, 250}, {"burst", 1000, 1e18}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				run, mock := replayOnMock(b, c.count, 1024, 42, c.rate, 100*time.Millisecond)
				var received []float64
				for _, x := range run.results {
					received = append(received, time.Unix(0, mock.Arrivals[x.id]).Sub(run.start.Add(x.due)).Seconds())
				}
				b.ReportMetric(float64(mock.Peak), "streams")
				b.ReportMetric(1000*run.lateness().Sorted().QuantileBelow(0.99), "sent-p99-ms")
				b.ReportMetric(1000*sampleOf(received).Sorted().QuantileBelow(0.99), "received-p99-ms")
			}
		})
	}
}

// BenchmarkPromptMemory reports the peak of the driver's memory for 10 and 100 million prompt tokens.
func BenchmarkPromptMemory(b *testing.B) {
	for _, count := range []int{500, 5000} {
		b.Run(fmt.Sprintf("%dM-tokens", count/50), func(b *testing.B) {
			for b.Loop() {
				debug.FreeOSMemory()
				done, peak := make(chan struct{}), make(chan uint64)
				go func() {
					samples, most := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}, uint64(0)
					for {
						metrics.Read(samples)
						most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
						select {
						case <-time.After(20 * time.Millisecond):
						case <-done:
							peak <- most
							return
						}
					}
				}()
				replayOnMock(b, count, 20000, 2, 100, time.Millisecond)
				close(done)
				b.ReportMetric(float64(<-peak)/1e6, "peak-MB")
			}
		})
	}
}
