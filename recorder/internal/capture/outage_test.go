package capture

import (
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
)

// smallDisk takes so many more bytes, in all its files.
type smallDisk struct {
	io.Writer
	room *atomic.Int64
}

func (d smallDisk) Write(p []byte) (int, error) {
	fits := min(int64(len(p)), max(d.room.Load(), 0))
	d.room.Add(-fits)
	n, err := d.Writer.Write(p[:fits])
	if err == nil && n < len(p) {
		err = fmt.Errorf("cannot write it: %w", syscall.ENOSPC)
	}
	return n, err
}

// recorder writes an engine in which, each second, a request arrives, takes a block and runs for one step.
type recorder struct {
	*testing.T
	*File
	room *atomic.Int64
	step int

	mu   sync.Mutex
	news []string
}

func onSmallDisk(t *testing.T) *atomic.Int64 {
	room, writer, interval := new(atomic.Int64), unbuffered, retryInterval
	room.Store(math.MaxInt64)
	unbuffered, retryInterval = func(f *outfile.File) io.Writer { return smallDisk{writer(f), room} }, time.Millisecond
	t.Cleanup(func() { unbuffered, retryInterval = writer, interval })
	return room
}

func record(t *testing.T, room *atomic.Int64, name string, o Options) *recorder {
	r := &recorder{T: t, room: room}
	o.Log = func(news string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.news = append(r.news, news)
	}
	header := &event.Header{
		Version: 1, Source: event.Recorded, RunID: "abcdefghijkl", Settings: event.Settings{BlockSize: 4, NumBlocks: 1},
		Groups: []event.Group{{Kind: "full_attention", BlockSize: 4}},
	}
	var err error
	r.File, err = Create(filepath.Join(t.TempDir(), name), header, 0, o)
	check(t, err)
	return r
}

// runTo leaves the last request waiting, so that every pause begins and ends with one that is live.
func (r *recorder) runTo(second int) {
	r.Helper()
	check(r.T, r.tryTo(second))
}

func (r *recorder) tryTo(second int) error {
	for ; r.step < second; r.step++ {
		req := r.step
		payloads := []event.Payload{&event.Request{Req: req + 1, PromptLen: 1}}
		if req > 0 {
			payloads = append([]event.Payload{
				&event.Schedule{Ops: []event.Op{{Kind: event.OpAdmit, Req: req}, {Kind: event.OpAlloc, Req: req, Blocks: []int32{0}}}},
				&event.Complete{Ops: []event.Op{{Kind: event.OpRelease, Req: req}, {Kind: event.OpFinish, Req: req, Reason: event.FinishStop}}},
			}, payloads...)
		}
		for _, p := range payloads {
			if err := r.Write(&event.Event{Step: req, Time: float64(req + 1), Payload: p}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *recorder) await(what string, done func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (r *recorder) makeRoom() {
	r.Helper()
	r.room.Store(math.MaxInt64)
	r.await("the writing to resume", func() bool { return r.Trouble() == nil })
}

func (r *recorder) awaitRolled() {
	r.Helper()
	r.await("the roll", func() bool {
		r.File.mu.Lock()
		defer r.File.mu.Unlock()
		return r.roll == nil
	})
}

// expect checks the file, and compares an outline of it: its stretches of steps by their times, gaps and forgetting.
func (r *recorder) expect(want string) {
	r.Helper()
	reader, err := store.Open(r.path)
	check(r.T, err)
	defer func() { _ = reader.Close() }()
	checker, err := state.NewChecker(reader.Header, func(f state.Fault) { r.Errorf("%+v", f) })
	check(r.T, err)
	var parts []string
	first, last := 0.0, math.NaN()
	check(r.T, reader.Each(func(e *event.Event) error {
		switch p := e.Payload.(type) {
		case *event.Complete:
			if e.Time != last+1 {
				first, parts = e.Time, append(parts, "")
			}
			last, parts[len(parts)-1] = e.Time, fmt.Sprint(first, "-", e.Time)
		case *event.Gap:
			last, parts = math.NaN(), append(parts, fmt.Sprint("gap@", e.Time))
		case *event.Forget:
			last, parts = math.NaN(), append(parts, fmt.Sprint("forget", p.Count))
		}
		return checker.Apply(e, reader.Line())
	}))
	if got := strings.Join(parts, " "); got != want || reader.Missing != nil {
		r.Errorf("the file has %q, and not %q: %v", got, want, reader.Missing)
	}
}

func (r *recorder) finish(want string) {
	r.Helper()
	check(r.T, r.Close(0, "stopped", false))
	r.expect(want)
	if files, _ := os.ReadDir(filepath.Dir(r.path)); len(files) != 1 {
		r.Errorf("the folder has %v", files)
	}
}

func TestWritingGoesOnFromTheByteAtWhichTheDiskWasFull(t *testing.T) {
	for _, name := range []string{"e.jsonl", "e.jsonl.gz", "e.jsonl.zst"} {
		for _, room := range []int64{0, 7, 60} {
			t.Run(fmt.Sprint(name, room), func(t *testing.T) {
				r := record(t, onSmallDisk(t), name, Options{AlwaysOn: true})
				r.runTo(5)
				check(t, r.Flush())
				r.room.Store(room)
				r.runTo(8)
				if r.Flush() == nil || r.Trouble() == nil {
					t.Fatal("it does not say that the disk is full")
				}
				r.runTo(20)
				for range 2 {
					check(t, r.Annotate(20, &event.Forget{Count: 3, IdleSince: 1}))
				}
				if room == 0 {
					r.expect("2-5")
				}
				r.makeRoom()
				r.runTo(25)
				r.finish("2-8 gap@8 forget6 21-25")
				if len(r.news) != 2 || !strings.Contains(r.news[0], "no space") || !strings.Contains(r.news[1], "again") {
					t.Errorf("it said %q", r.news)
				}
			})
		}
	}
}

func TestAWindowOutlastsItsTroubles(t *testing.T) {
	options := Options{AlwaysOn: true, Keep: 10 * time.Second}
	t.Run("no room from the start", func(t *testing.T) {
		room := onSmallDisk(t)
		room.Store(0)
		r := record(t, room, "e.jsonl.zst", options)
		r.runTo(3)
		r.makeRoom()
		r.runTo(5)
		r.finish("gap@0 4-5")
	})
	t.Run("no room for longer than the window", func(t *testing.T) {
		r := record(t, onSmallDisk(t), "e.jsonl.zst", options)
		r.runTo(8)
		check(t, r.Flush())
		r.room.Store(0)
		r.runTo(9)
		_ = r.Flush()
		r.runTo(100)
		r.expect("2-8")
		r.makeRoom()
		r.runTo(102)
		r.finish("gap@90 101-102")
	})
	t.Run("no room for the copy", func(t *testing.T) {
		r := record(t, onSmallDisk(t), "e.jsonl", options)
		turn <- struct{}{}
		r.runTo(15)
		check(t, r.Flush())
		r.room.Store(600)
		<-turn
		r.await("the failure", func() bool { return r.Trouble() != nil })
		r.expect("2-15")
		r.makeRoom()
		r.runTo(17)
		r.finish("5-17")
	})
	t.Run("removed to make room", func(t *testing.T) {
		r := record(t, onSmallDisk(t), "e.jsonl.zst", options)
		r.room.Store(0)
		r.runTo(3)
		_ = r.Flush()
		r.runTo(6)
		check(t, os.Remove(r.path))
		r.makeRoom()
		r.runTo(8)
		r.finish("gap@3 7-8")
	})
	for name, harm := range map[string]func(string) error{
		"removed": os.Remove,
		"damaged": func(path string) error { return os.WriteFile(path, []byte("something else\n"), 0o666) },
	} {
		t.Run(name, func(t *testing.T) {
			r := record(t, onSmallDisk(t), "e.jsonl", options)
			check(t, harm(r.path))
			turn <- struct{}{}
			r.runTo(15)
			<-turn
			r.awaitRolled()
			r.runTo(17)
			r.finish("gap@15 16-17")
		})
	}
}

func TestARollThatFailsEndsARecordingThatIsNotAlwaysOn(t *testing.T) {
	r := record(t, onSmallDisk(t), "e.jsonl", Options{Keep: 10 * time.Second})
	turn <- struct{}{}
	r.runTo(15)
	check(t, r.Flush())
	r.room.Store(600)
	<-turn
	r.awaitRolled()
	if err := r.tryTo(16); err == nil || !strings.Contains(err.Error(), r.path+": no space") || r.Close(0, "failed", true) == nil {
		t.Errorf("got %v", err)
	}
	r.expect("2-15")
}

func TestEventsDoNotWaitForAnotherFilesRoll(t *testing.T) {
	room := onSmallDisk(t)
	var fleet []*recorder
	turn <- struct{}{}
	for range 3 {
		fleet = append(fleet, record(t, room, "e.jsonl.zst", Options{Keep: 10 * time.Second}))
		fleet[len(fleet)-1].runTo(50)
	}
	<-turn
	for _, r := range fleet {
		r.awaitRolled()
		r.runTo(52)
		r.finish("40-52")
	}
}

func TestNoEventIsLostWhileAWindowRolls(t *testing.T) {
	r := record(t, onSmallDisk(t), "e.jsonl.zst", Options{Keep: 200 * time.Second})
	r.runTo(1000)
	check(t, r.Close(0, "stopped", true))
	r.expect("800-1000")
}

func TestOnlyTheCopiesOfThisRunsWindowsAreRemoved(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "e.jsonl.zst")
	others := []string{".abcdefghijkl.other.jsonl.zst.tmp.zst", ".e.jsonl.zst.tmp.zst", "e.jsonl.zst"}
	for _, name := range others {
		check(t, os.WriteFile(filepath.Join(dir, name), nil, 0o666))
	}
	for _, window := range []string{path, filepath.Join(dir, "e.rank3.restart2.jsonl.zst")} {
		check(t, os.WriteFile(copyPath(window, window, "mnopqrstuv27"), nil, 0o666))
	}
	RemoveCopies(path)
	entries, err := os.ReadDir(dir)
	if err != nil || !slices.EqualFunc(entries, others, func(e os.DirEntry, name string) bool { return e.Name() == name }) {
		t.Errorf("%v is left: %v", entries, err)
	}
}
