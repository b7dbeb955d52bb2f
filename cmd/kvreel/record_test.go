//go:build unix

package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// recordRun is `kvreel record` in a folder of its own.
type recordRun struct {
	*testing.T
	dir string
	cmd *exec.Cmd
}

func newRecordRun(t *testing.T) *recordRun {
	t.Parallel()
	return newRecordRunInTurn(t)
}

func newRecordRunInTurn(t *testing.T) *recordRun {
	dir, err := os.MkdirTemp("", "record") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return &recordRun{T: t, dir: dir}
}

func (r *recordRun) path(name string) string { return filepath.Join(r.dir, name) }

func (r *recordRun) text(name string) string {
	data, _ := os.ReadFile(r.path(name)) // empty, until it exists
	return string(data)
}

func (r *recordRun) start(args ...string) {
	r.startCommand(exec.Command("kvreel", append([]string{"record"}, args...)...))
}

func (r *recordRun) startCommand(cmd *exec.Cmd) {
	log, err := os.Create(r.path("stderr"))
	if err != nil {
		r.Fatal(err)
	}
	defer func() { _ = log.Close() }()
	r.cmd, cmd.Dir, cmd.Stderr, cmd.Env = cmd, r.dir, log, append(os.Environ(), "TMPDIR="+r.dir)
	if err := cmd.Start(); err != nil {
		r.Fatal(err)
	}
	r.Cleanup(func() { _ = cmd.Process.Kill() })
}

func (r *recordRun) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s; record said:\n%s", what, r.text("stderr"))
		}
	}
}

// recorded is what a file holds.
type recorded struct {
	steps, gaps, rank int
	keyframes         int
	first, last       float64 // times of steps
	end               string
	endTime           float64
}

// read checks a recording, which may not be there yet.
func (r *recordRun) read(name string) (got recorded) {
	r.Helper()
	reader, err := store.Open(r.path(name))
	if err != nil {
		return got
	}
	defer func() { _ = reader.Close() }()
	checker, err := state.NewChecker(reader.Header, func(f state.Fault) { r.Errorf("%s: %+v", name, f) })
	if got.rank = reader.Header.Rank; err != nil {
		r.Fatal(err)
	}
	err = reader.Each(func(e *event.Event) error {
		switch p := e.Payload.(type) {
		case *event.Complete:
			if got.steps++; got.steps == 1 {
				got.first = e.Time
			}
			got.last = e.Time
		case *event.Keyframe:
			got.keyframes++
		case *event.Gap:
			got.gaps++
		case *event.End:
			got.end, got.endTime = p.Reason, e.Time
		}
		return checker.Apply(e, reader.Line())
	})
	if err != nil {
		r.Fatal(err)
	}
	return got
}

func (r *recordRun) awaitSteps(name string, steps int) {
	r.Helper()
	r.await(fmt.Sprintf("%d steps in %s", steps, name), func() bool { return r.read(name).steps == steps })
}

// end sends a signal, unless it is 0, and expects that exit status and message.
func (r *recordRun) end(signal syscall.Signal, status int, says string) {
	r.Helper()
	if signal != 0 {
		_ = r.cmd.Process.Signal(signal)
	}
	defer time.AfterFunc(time.Minute, func() { _ = r.cmd.Process.Kill() }).Stop()
	_ = r.cmd.Wait()
	if log := r.text("stderr"); r.cmd.ProcessState.ExitCode() != status || !strings.Contains(log, says) || strings.Contains(log, "sk-secret") {
		r.Errorf("%v; want status %d, %q and no key:\n%s", r.cmd.ProcessState, status, says, log)
	}
}

func (r *recordRun) serverProcesses() (server, worker int) {
	if _, err := fmt.Sscan(r.text("pids"), &server, &worker); err != nil {
		r.Fatal(err)
	}
	return server, worker
}

func (r *recordRun) awaitNoProcess() {
	r.Helper()
	server, worker := r.serverProcesses()
	for _, pid := range []int{server, worker} {
		r.await("the server's processes to end", func() bool {
			stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
			return syscall.Kill(pid, 0) != nil || bytes.Contains(stat, []byte(") Z "))
		})
	}
}

func TestRecordPassesSignalsOn(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		t.Run(signal.String(), func(t *testing.T) {
			r := newRecordRun(t)
			r.start(fakeServer(1, 50)...)
			r.awaitSteps("events.jsonl", 50)
			r.end(signal, 0, "recorded 50 steps, 50 requests")
			r.awaitNoProcess()
			left, _ := filepath.Glob(r.path("kvreel-*"))
			if r.text("signal") != signal.String() || r.read("events.jsonl").end != "stopped" || len(left) > 0 || strings.Contains(r.text("events.jsonl"), "sk-secret") {
				t.Errorf("the server got %q, %v is left, and the file is\n%s", r.text("signal"), left, r.text("events.jsonl"))
			}
		})
	}
}

func TestRecordWritesAFileForEachRank(t *testing.T) {
	r := newRecordRun(t)
	r.start(append([]string{"-o", "dp.jsonl.zst", "--duration", "1ms"}, fakeServer(2, 50)...)...)
	r.end(0, 0, "kvreel view dp.rank1.jsonl.zst")
	for rank := range 2 {
		if got := r.read(fmt.Sprintf("dp.rank%d.jsonl.zst", rank)); got.rank != rank || got.end != "stopped" {
			t.Errorf("rank %d: %+v", rank, got)
		}
	}
	r.start(append([]string{"-o", "dp.jsonl.zst"}, fakeServer(2, 50)...)...)
	r.end(0, 1, "dp.rank0.jsonl.zst: file already exists")
}

func TestRecordKeepsAllWhenVLLMDies(t *testing.T) {
	r := newRecordRun(t)
	r.start(fakeServer(1, 50)...)
	r.awaitSteps("events.jsonl", 50)
	server, _ := r.serverProcesses()
	if err := syscall.Kill(server, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	r.end(0, 1, "vLLM died (signal: killed); the recording is kept")
	r.awaitNoProcess()
	if got := r.read("events.jsonl"); got.steps != 50 || got.gaps != 0 || got.end != "vLLM died: signal: killed" {
		t.Errorf("%+v", got)
	}
}

func TestRecordSurvivesBeingKilled(t *testing.T) {
	for _, name := range []string{"events.jsonl", "events.jsonl.zst", "events.jsonl.gz"} {
		t.Run(name, func(t *testing.T) {
			r := newRecordRun(t)
			r.start(append([]string{"-o", name}, fakeServer(1, 50)...)...)
			r.awaitSteps(name, 50) // they reach the file though nothing follows them
			r.end(syscall.SIGKILL, -1, "")
			if got := r.read(name); got.steps != 50 || got.end != "" {
				t.Errorf("%+v", got)
			}
			if server, _ := r.serverProcesses(); runtime.GOOS != "linux" {
				_ = syscall.Kill(server, syscall.SIGTERM)
			}
			r.awaitNoProcess()
		})
	}
}

// limited runs record where no file may pass 32 KB, which to it is a full disk.
func limited(args ...string) *exec.Cmd {
	return exec.Command("sh", append([]string{"-c", `ulimit -f 64 && exec kvreel record "$@"`, "sh"}, args...)...)
}

func TestRecordOnAFullDisk(t *testing.T) {
	t.Run("attached", func(t *testing.T) {
		r := newRecordRun(t)
		fakeTap{steps: -1}.listen(t, r.path("tap"))
		r.startCommand(limited("--attach", "tap"))
		if r.end(0, 1, "events.jsonl: file too large"); r.read("events.jsonl").steps == 0 {
			t.Error("what fitted was not kept")
		}
	})
	t.Run("launched", func(t *testing.T) {
		r := newRecordRun(t)
		r.startCommand(limited(fakeServer(1, -1)...))
		r.await("the news", func() bool { return strings.Contains(r.text("stderr"), "vLLM runs on") })
		if server, _ := r.serverProcesses(); syscall.Kill(server, 0) != nil || r.text("signal") != "" {
			t.Error("the server was stopped")
		}
		r.end(syscall.SIGTERM, 1, "events.jsonl: file too large")
		r.awaitNoProcess()
	})
}

func TestRecordToAClosedPipe(t *testing.T) {
	r := newRecordRun(t)
	fakeTap{steps: -1}.listen(t, r.path("tap"))
	cmd := exec.Command("kvreel", "record", "--attach", "tap", "-o", "-")
	pipe, err := cmd.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	r.startCommand(cmd)
	if _, err := pipe.Read(make([]byte, 1)); err != nil || pipe.Close() != nil {
		t.Fatal(err)
	}
	r.end(0, 1, "broken pipe")
}

func TestRecordReconnects(t *testing.T) {
	r := newRecordRun(t)
	r.start("--attach", "tap")
	r.await("the news", func() bool { return strings.Contains(r.text("stderr"), "waiting for a tap at tap") })
	for _, steps := range []int{10, 20} {
		engine := fakeTap{steps: 10}.listen(t, r.path("tap"))
		r.awaitSteps("events.jsonl", steps)
		_ = engine.Close()
	}
	fakeTap{steps: 10, maxNumSeqs: 2}.listen(t, r.path("tap"))
	r.end(0, 1, "the engine came back with other settings")
	if got := r.read("events.jsonl"); got.steps != 20 || got.gaps != 1 {
		t.Errorf("%+v", got)
	}
}

func TestRecordGoesOnAfterARestartWithAnotherPool(t *testing.T) {
	for name, c := range map[string]struct {
		flags    []string
		restarts []fakeTap
	}{
		"a block more, then less":  {nil, []fakeTap{{moreBlocks: 1}, {}}},
		"any setting under --keep": {[]string{"--keep", "1h"}, []fakeTap{{moreBlocks: 1}, {maxNumSeqs: 2}}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRecordRun(t)
			fakeTap{rank: 0, ranks: 2, steps: 10}.listen(t, r.path("tap0"))
			r.start(append(c.flags, "--attach", "tap0", "--attach", "tap1", "-o", "e.jsonl.zst")...)
			files := []string{"e.rank1.jsonl.zst", "e.rank1.restart1.jsonl.zst", "e.rank1.restart2.jsonl.zst"}
			for i, engine := range append([]fakeTap{{}}, c.restarts...) {
				engine.rank, engine.ranks, engine.steps = 1, 2, 10
				listener := engine.listen(t, r.path("tap1"))
				r.awaitSteps(files[i], 10)
				_ = listener.Close()
			}
			r.await("the last loss", func() bool { return r.read(files[2]).gaps > 0 })
			r.end(syscall.SIGINT, 0, "recorded 40 steps")
			const restarted = "the engine restarted with other settings"
			for name, end := range map[string]string{"e.rank0.jsonl.zst": "stopped", files[0]: restarted, files[1]: restarted, files[2]: "stopped"} {
				gaps := strings.Count(name, "rank1") // that engine is lost at the end of each of its files
				if got := r.read(name); got.steps != 10 || got.gaps != gaps || got.end != end || !strings.Contains(r.text("stderr"), "kvreel view "+name) {
					t.Errorf("%s: %+v; record said:\n%s", name, got, r.text("stderr"))
				}
			}
			for _, name := range []string{"e.rank0.jsonl.zst", files[0], files[1]} {
				_ = os.Remove(r.path(name))
			}
			r.start("--attach", "tap0", "-o", "e.jsonl.zst")
			r.end(0, 1, files[2]+": file already exists")
		})
	}
}

// With external load balancing, a command starts one rank of several. The file says how long record waited.
func TestRecordDoesNotWaitForRanksOfOtherCommands(t *testing.T) {
	r := newRecordRun(t)
	r.startCommand(exec.Command("env", append([]string{"FAKE_RANKS_ELSEWHERE=3", "kvreel", "record", "--duration", "1ms"}, fakeServer(1, 5)...)...))
	r.end(0, 0, "kvreel view events.rank0.jsonl")
	if got := r.read("events.rank0.jsonl"); got.end != "stopped" || got.endTime >= time.Minute.Seconds() {
		t.Errorf("%+v", got)
	}
}

func TestRecordKeepsAWindow(t *testing.T) {
	for _, name := range []string{"events.jsonl", "events.jsonl.zst"} {
		t.Run(name, func(t *testing.T) {
			r := newRecordRun(t)
			fakeTap{steps: 1030}.listen(t, r.path("tap"))
			r.start("--attach", "tap", "--keep", "10s", "-o", name)
			r.await("the last step", func() bool { return r.read(name).last == 103 })
			if got := r.read(name); got.first < 88 || got.first > 93 {
				t.Errorf("while recording, want 10 to 15 s: %+v", got)
			}
			r.end(syscall.SIGINT, 0, "")
			spares, _ := filepath.Glob(r.path(".*"))
			if got := r.read(name); got.first != 93 || got.steps != 101 || got.end != "stopped" || len(spares) > 0 {
				t.Errorf("want the last 10 s and no other file: %+v, %v", got, spares)
			}
		})
	}
}

func TestRecordSaysOnceThatATapIsOlder(t *testing.T) {
	for old, want := range map[bool]int{false: 0, true: 1} {
		t.Run(fmt.Sprint("old=", old), func(t *testing.T) {
			r := newRecordRun(t)
			for rank := range 2 {
				fakeTap{old: old, rank: rank, ranks: 2, steps: 1}.listen(t, r.path(fmt.Sprint("tap", rank)))
			}
			r.start("--attach", "tap0", "--attach", "tap1")
			r.await("both ranks", func() bool { return strings.Count(r.text("stderr"), "recording vLLM") == 2 })
			r.end(syscall.SIGINT, 0, "")
			if said := r.text("stderr"); strings.Count(said, "older tap") != want || strings.Count(said, "run `kvreel tap` again") != want {
				t.Errorf("it said:\n%s", said)
			}
		})
	}
}
