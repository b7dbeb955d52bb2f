//go:build linux

package vllm_test

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

var soakHours = flag.Float64("hours", 24, "the hours of traffic that BenchmarkAlwaysOn feeds")

// The load is that of "the hour" in docs/internals/performance.md, for each second of the engine's time: 35 steps, and
// 1.1 requests of about 12,000 tokens in and 343 out.
const (
	soakBlocks, soakOutput    = 30_000, 343
	soakStep, stepsPerRequest = time.Second / 35, 31
	slowEvery                 = 20 * time.Minute // between the requests that pass the trigger's limit

	memoryTarget, saveBudget = 300, 50 // MB
	allowedGrowth            = 1.15    // from the second quarter of the run to the last
)

// BenchmarkAlwaysOn feeds a day of traffic to the real program, as fast as that takes it. One iteration is enough.
func BenchmarkAlwaysOn(b *testing.B) {
	program := filepath.Join(b.TempDir(), "kvreel")
	if out, err := exec.Command("go", "build", "-o", program, "../../cmd/kvreel").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, out)
	}
	for b.Loop() {
		soak(b, program, time.Duration(*soakHours*float64(time.Hour)))
	}
	b.ReportMetric(0, "ns/op")
}

// quarter is what was seen in a quarter of the run, in MB.
type quarter struct {
	memory, window, saved float64 // the most
	memorySum, samples    float64
}

func (q *quarter) add(memory, window, saved float64) {
	q.memory, q.window, q.saved = max(q.memory, memory), max(q.window, window), max(q.saved, saved)
	q.memorySum, q.samples = q.memorySum+memory, q.samples+1
}

// meanMemory shows growth better than the peak, which depends on whether a roll and a save happened to coincide.
func (q *quarter) meanMemory() float64 { return q.memorySum / q.samples }

func soak(b *testing.B, program string, length time.Duration) {
	dir, address := shortDir(b), freeAddress(b)
	window, saved := filepath.Join(dir, "window"), filepath.Join(dir, "saved")
	tap := mockTap{blocks: soakBlocks, seats: 256}.start(b, filepath.Join(dir, "tap"))
	var log bytes.Buffer
	cmd := exec.CommandContext(b.Context(), program, "record", "--attach", filepath.Join(dir, "tap"), "--keep", "10m", "-o", window+"/",
		"--metrics", address, "--save-on", "ttft=2s", "--save-dir", saved, "--save-budget", fmt.Sprint(saveBudget, "MB"))
	cmd.Stderr = &log
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	await(b, "the recorder", func() (attached bool) {
		if len(ended) > 0 {
			b.Fatalf("%v\n%s", <-ended, &log)
		}
		tap.do(func() { attached = tap.conn != nil })
		return attached
	})
	var fed atomic.Int64 // of the engine's time
	done, began := make(chan struct{}), time.Now()
	go func() { tap.converse(length, &fed); close(done) }()

	var quarters [4]quarter
	scrapes, page := 0, ""
	for running, samples := true, 0; running; samples++ {
		select {
		case <-done:
			running = false
		case err := <-ended:
			b.Fatalf("%v\n%s", err, &log)
		case <-time.After(50 * time.Millisecond):
		}
		quarters[min(4*fed.Load()/int64(length), 3)].add(statusMB(b, cmd, "VmRSS"), folderMB(window), folderMB(saved))
		if samples%10 == 0 {
			page, scrapes = scrape(b, address), scrapes+1
		}
	}
	peak, seconds := statusMB(b, cmd, "VmHWM"), time.Since(began).Seconds()
	_ = cmd.Process.Signal(syscall.SIGTERM) // ended says if it has gone
	if err := <-ended; err != nil {
		b.Fatalf("%v\n%s", err, &log)
	}
	saves := strings.Count(log.String(), "-ttft")
	if strings.Contains(log.String(), "gap") || !strings.Contains(page, "kvreel_") || (saves == 0 && length > 2*slowEvery) {
		b.Errorf("want no gap, metrics and saves; the recorder said:\n%s", &log)
	}
	for i, q := range quarters {
		b.Logf("quarter %d: memory %.0f MB, and at most %.0f; window %.1f MB; saved %.1f MB", i+1, q.meanMemory(), q.memory, q.window, q.saved)
	}
	// The recorder's tables take some hours to fill.
	memoryGrowth, windowGrowth := quarters[3].meanMemory()/quarters[1].meanMemory(), quarters[3].window/quarters[1].window
	if peak > memoryTarget || (max(memoryGrowth, windowGrowth) > allowedGrowth && length >= 12*time.Hour) {
		b.Errorf("want a flat use, and at most %d MB of memory; the peak was %.0f MB", memoryTarget, peak)
	}
	b.ReportMetric(peak, "peak-MB")
	b.ReportMetric(memoryGrowth, "memory-growth")
	b.ReportMetric(windowGrowth, "window-growth")
	b.ReportMetric(folderMB(saved), "saved-MB")
	b.ReportMetric(float64(saves), "saves")
	b.ReportMetric(float64(scrapes), "scrapes")
	b.ReportMetric(float64(strings.Count(log.String(), "\n")), "log-lines")
	b.ReportMetric(seconds, "s")
	b.ReportMetric(100*(cmd.ProcessState.UserTime()+cmd.ProcessState.SystemTime()).Seconds()/length.Seconds(), "%core-in-real-time")
}

// converse serves conversations for that long on the engine's clock. Each has a system prompt in common with all, and
// two in five requests return to an earlier one, which has mostly been evicted by then.
func (m *runningTap) converse(length time.Duration, fed *atomic.Int64) {
	const systemBlocks, mostBlocks = 32, 2000
	type conversation struct{ id, blocks uint64 }
	random, earlier := rand.New(rand.NewPCG(1, 1)), make([]conversation, 1000)
	start, nextSlow := time.Now(), slowEvery
	for step := 0; time.Duration(step)*soakStep < length; step++ {
		now := time.Duration(step) * soakStep
		m.mu.Lock()
		m.skipped = now - time.Since(start)
		if step%stepsPerRequest == 0 {
			c := &earlier[random.IntN(len(earlier))]
			if c.id == 0 || c.blocks > mostBlocks || random.IntN(5) >= 2 {
				*c = conversation{uint64(step + 1), 100 + random.Uint64N(900)}
			}
			c.blocks += 20 + random.Uint64N(200)
			contents := make([]uint64, c.blocks)
			for i := range contents {
				if contents[i] = uint64(i); i >= systemBlocks {
					contents[i] += c.id << 20
				}
			}
			arrival := m.wall()
			if now >= nextSlow {
				arrival, nextSlow = arrival-3, nextSlow+slowEvery
			}
			m.engine.add(contents, soakOutput, arrival)
		}
		m.engine.step()
		if len(m.out) > 64<<10 {
			m.send(time.Minute)
		}
		m.mu.Unlock()
		fed.Store(int64(now))
	}
	m.do(func() { m.send(time.Minute) })
}

func freeAddress(b *testing.B) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	return listener.Addr().String()
}

func scrape(b *testing.B, address string) string {
	reply, err := http.Get("http://" + address + "/metrics")
	if err != nil {
		b.Fatal(err)
	}
	defer func() { _ = reply.Body.Close() }()
	page, err := io.ReadAll(reply.Body)
	if err != nil || reply.StatusCode != http.StatusOK {
		b.Fatalf("scraping: %s, %v", reply.Status, err)
	}
	return string(page)
}

// statusMB reads one of the sizes in a process's status.
func statusMB(b *testing.B, cmd *exec.Cmd, key string) float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
	_, rest, _ := strings.Cut(string(status), key+":")
	var kibibytes float64
	if _, scanErr := fmt.Sscan(rest, &kibibytes); scanErr != nil {
		b.Fatalf("the recorder has no %s: %v, %v", key, err, scanErr)
	}
	return kibibytes * 1024 / 1e6
}

// folderMB includes temporary files. It passes over those that go while it counts.
func folderMB(dir string) (size float64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			size += float64(info.Size()) / 1e6
		}
		return nil
	})
	return size
}
