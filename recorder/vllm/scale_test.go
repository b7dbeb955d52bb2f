//go:build linux

package vllm_test

import (
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// The load on each engine: 24 requests a second, with prompts of 2,049 tokens, the first half of each from one of a
// few hundred that all engines get.
const (
	scaleEngines, scaleBlocks           = 32, 30_000
	scaleSeconds, stepsPerSecond        = 90, 100 // long enough for identities to be forgotten several times
	scaleRunning, scaleOutput           = 48, 200
	sharedBlocks, ownBlocks, scaleTexts = 64, 64, 300

	sendEvery = stepsPerSecond / 4 // as the plugin does
	tapBuffer = 32 << 20           // the plugin's, beyond which it gives a gap
)

// BenchmarkRecordFleet has one recorder follow busy mock taps, which are in another process. One iteration is enough.
// The memory is the process's peak, so no benchmark that needs much may run before it.
func BenchmarkRecordFleet(b *testing.B) {
	for b.Loop() {
		recordFleet(b)
	}
	b.ReportMetric(0, "ns/op")
}

func recordFleet(b *testing.B) {
	dir := shortDir(b)
	taps := exec.CommandContext(b.Context(), os.Args[0], "-test.run=^TestBusyTaps$")
	taps.Env, taps.Stderr = append(os.Environ(), "BUSY_TAPS="+dir), os.Stderr
	stop, err := taps.StdinPipe()
	if err == nil {
		err = taps.Start()
	}
	if err != nil {
		b.Fatal(err)
	}
	var addrs []string
	for i := range scaleEngines {
		addrs = append(addrs, filepath.Join(dir, strconv.Itoa(i)))
	}
	var r *vllm.Recorder
	attached := make(chan struct{})
	var lags [scaleEngines]float64
	var forgets [scaleEngines]int
	r, err = vllm.Attach(addrs, vllm.Options{Output: dir, OnEvent: func(rank int, e *event.Event) {
		switch e.Payload.(type) {
		case *event.Complete:
			<-attached
			lags[rank] = max(lags[rank], r.Clock(time.Now())-e.Time)
		case *event.Forget:
			forgets[rank]++
		}
	}})
	close(attached)
	if err == nil {
		_, err = r.Ready(b.Context())
	}
	if err != nil {
		b.Fatal(err)
	}
	began, cpuBefore := time.Now(), cpuSeconds(usage(b))
	const steps = scaleEngines * scaleSeconds * stepsPerSecond
	for s := r.Status(); s.Steps < steps && s.Gaps == 0 && time.Since(began) < 5*scaleSeconds*time.Second; s = r.Status() {
		time.Sleep(200 * time.Millisecond)
	}
	seconds, used := time.Since(began).Seconds(), usage(b)
	closeErr, _, tapsErr := r.Close(), stop.Close(), taps.Wait()
	s, lag, bytes := r.Status(), 0.0, int64(0)
	if closeErr != nil || tapsErr != nil || s.Steps != steps {
		b.Errorf("%d of %d steps were recorded: %v, %v", s.Steps, steps, closeErr, tapsErr)
	}
	for rank, path := range r.Paths() {
		info, err := os.Stat(path)
		if err != nil || forgets[rank] == 0 {
			b.Fatalf("%s has %d forget events: %v", path, forgets[rank], err)
		}
		lag, bytes = max(lag, lags[rank]), bytes+info.Size()
	}
	b.ReportMetric(float64(s.Gaps), "gaps")
	b.ReportMetric(float64(s.Steps)/seconds, "steps/s")
	b.ReportMetric(lag, "worst-lag-s")
	b.ReportMetric((cpuSeconds(used)-cpuBefore)/seconds, "cores")
	b.ReportMetric(float64(used.Maxrss)/1024, "peak-MiB")
	b.ReportMetric(float64(bytes)/1e6/scaleEngines/scaleSeconds*3600, "MB/engine-hour")
}

func usage(b *testing.B) (used syscall.Rusage) {
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &used); err != nil {
		b.Fatal(err)
	}
	return used
}

func cpuSeconds(used syscall.Rusage) float64 {
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()).Seconds()
}

// TestBusyTaps is no test, but the process of the benchmark's taps. It ends when its standard input does.
func TestBusyTaps(t *testing.T) {
	dir := os.Getenv("BUSY_TAPS")
	if dir == "" {
		t.Skip("only runs as a child of BenchmarkRecordFleet")
	}
	var all sync.WaitGroup
	for i := range scaleEngines {
		tap := mockTap{blocks: scaleBlocks, seats: 256}.start(t, filepath.Join(dir, fmt.Sprint(i)))
		all.Go(func() { tap.keepBusy(t, rand.New(rand.NewPCG(1, uint64(i)))) })
	}
	_, _ = io.Copy(io.Discard, os.Stdin)
	all.Wait()
}

// keepBusy steps on time whatever the recorder does, and like the plugin gives it a gap if it falls too far behind.
func (m *runningTap) keepBusy(t *testing.T, random *rand.Rand) {
	m.serve(t, 1) // the first step
	began := time.Now().Add(time.Duration(random.IntN(250)) * time.Millisecond)
	for step := 1; step < scaleSeconds*stepsPerSecond; step++ {
		time.Sleep(time.Until(began.Add(time.Duration(step) * time.Second / stepsPerSecond)))
		m.mu.Lock()
		if m.engine.requests*scaleOutput <= step*scaleRunning {
			m.engine.add(busyPrompt(random), scaleOutput, m.wall())
		}
		if m.engine.step(); step%sendEvery == 0 {
			m.send(time.Millisecond)
		}
		if len(m.out) > tapBuffer && !m.muted {
			m.engine.say(object{"kind": "gap", "text": "the recorder fell behind"})
			m.muted = true
		}
		m.mu.Unlock()
	}
	m.do(func() { m.send(time.Minute) })
}

func busyPrompt(random *rand.Rand) (contents []uint64) {
	text := random.Uint64N(scaleTexts)
	for block := range uint64(sharedBlocks) {
		contents = append(contents, text*sharedBlocks+block)
	}
	for range ownBlocks {
		contents = append(contents, random.Uint64())
	}
	return contents
}
