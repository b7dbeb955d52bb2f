package vllm_test

import (
	"fmt"
	"math"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/store"
	"github.com/kvreel/kvreel/recorder/vllm"
)

// mockRun is a recorder of mock taps, whose sockets are named by single letters.
type mockRun struct {
	*testing.T
	*vllm.Recorder
	dir string

	mu   sync.Mutex
	news []string
}

// attachTo takes addresses such as "a" or "name=a", and records to the folder "run".
func attachTo(t *testing.T, addrs ...string) *mockRun {
	t.Helper()
	return attachWith(t, func(*mockRun, *vllm.Options) {}, addrs...)
}

// attachWith lets prepare change the options, and what is on the disk, first.
func attachWith(t *testing.T, prepare func(*mockRun, *vllm.Options), addrs ...string) *mockRun {
	t.Helper()
	r := &mockRun{T: t, dir: shortDir(t)}
	for i, addr := range addrs {
		addrs[i] = addr[:len(addr)-1] + r.at(addr[len(addr)-1:])
	}
	options := vllm.Options{Output: r.at("run") + "/", Log: func(news string) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.news = append(r.news, strings.ReplaceAll(news, r.dir+"/", ""))
	}}
	prepare(r, &options)
	var err error
	if r.Recorder, err = vllm.Attach(addrs, options); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = r.Close() })
	return r
}

func (r *mockRun) at(name string) string { return filepath.Join(r.dir, name) }

func (r *mockRun) said(text string) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.news, func(news string) bool { return strings.Contains(news, text) })
}

func (r *mockRun) awaitNews(text string) {
	r.Helper()
	await(r.T, text, func() bool { return r.said(text) })
}

func (r *mockRun) finish() {
	r.Helper()
	if err := r.Close(); err != nil {
		r.Fatal(err)
	}
}

// contents is what a file holds.
type contents struct {
	*event.Header
	outline  string // the types of its events, without the steps
	prompts  []string
	requests []*event.Event
	gaps     []float64
}

// read returns the contents of events.LABEL.jsonl.zst, which must have no fault.
func (r *mockRun) read(label string) (c contents) {
	r.Helper()
	reader, err := store.Open(r.at(strings.ReplaceAll("run/events."+label+".jsonl.zst", "..", ".")))
	if err != nil {
		r.Fatal(err)
	}
	defer func() { _ = reader.Close() }()
	c.Header = reader.Header
	checker, err := state.NewChecker(c.Header, func(f state.Fault) { r.Errorf("%s: %+v", label, f) })
	if err != nil {
		r.Fatal(err)
	}
	err = reader.Each(func(e *event.Event) error {
		switch p := e.Payload.(type) {
		case *event.Schedule, *event.Complete:
			return checker.Apply(e, reader.Line())
		case *event.Request:
			c.requests, c.prompts = append(c.requests, new(*e)), append(c.prompts, fmt.Sprint(identities(p.IDs)))
		case *event.Gap:
			c.gaps = append(c.gaps, e.Time)
		}
		c.outline = strings.TrimSpace(c.outline + " " + e.Payload.Type())
		return checker.Apply(e, reader.Line())
	})
	if err != nil {
		r.Fatal(err)
	}
	return c
}

func identities(ids event.IDs) (all []int64) {
	for _, id := range ids.All() {
		all = append(all, id)
	}
	return all
}

func (r *mockRun) awaitRequests(count int) {
	r.Helper()
	await(r.T, "the requests", func() bool { s := r.Status(); return s.Requests == count && s.Running+s.Waiting == 0 })
}

func TestEnginesShareARunWhoeverAnswersFirst(t *testing.T) {
	r := attachTo(t, "east=a", "b")
	mockTap{}.start(t, r.at("b")).serve(t, 1, 2, 3)
	r.awaitRequests(1)
	if absent := fmt.Sprint(r.Absent()); !strings.HasPrefix(absent, "[east=") || strings.Contains(absent, "/b") {
		t.Errorf("absent: %s", absent)
	}
	mockTap{}.start(t, r.at("a")).serve(t, 1, 2, 4, 5)
	r.finish()
	a, b := r.read("rank0"), r.read("rank1")
	if fleet.Name(a.Header) != "east" || fleet.Name(b.Header) != "replica 1" || !fleet.OneRun([]*event.Header{a.Header, b.Header}) || !a.Epoch.Equal(b.Epoch) {
		t.Errorf("the headers are %+v and %+v", a.Header, b.Header)
	}
	if a.prompts[0] != "[1 2 4 5]" || b.prompts[0] != "[1 2 3]" || fleet.WhyApart(a.Header, b.Header) != nil || r.said("compared") {
		t.Errorf("the prompts are %v and %v, and it said %q", a.prompts, b.prompts, r.news)
	}
	if a.requests[0].Time <= b.requests[0].Time || len(r.Absent()) > 0 {
		t.Errorf("the later request came at %v, and the earlier at %v", a.requests[0].Time, b.requests[0].Time)
	}
}

func TestRanksOfDataParallelServers(t *testing.T) {
	for want, ranks := range map[string][]int{"[1 0]": {1, 0}, "[0 1 2 3]": {0, 1, 0, 1}} {
		r := attachTo(t, []string{"a=a", "b=b", "c=c", "d=d"}[:len(ranks)]...)
		for place, rank := range slices.Backward(ranks) {
			mockTap{rank: rank, ranks: 2}.start(t, r.at(string(rune('a'+place))))
		}
		recordings, err := r.Ready(t.Context())
		got := make([]int, len(ranks))
		for _, recording := range recordings {
			got[recording.Header.Replica.Name[0]-'a'] = recording.Rank
		}
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("the ranks %v became %v, %v", ranks, got, err)
		}
	}
}

func TestALoneEngineIsNoReplica(t *testing.T) {
	r := attachTo(t, "a")
	for seed := range uint64(2) {
		engine := mockTap{seed: seed, randomSeed: true}.start(t, r.at("a"))
		engine.serve(t, 1)
		engine.kill()
	}
	r.awaitRequests(2)
	r.finish()
	if c := r.read(""); c.Replica != nil || c.outline != "keyframe request gap keyframe request end" {
		t.Errorf("it has %+v and %s", c.Replica, c.outline)
	}
}

func TestTheOthersCarryOnWhateverBecomesOfOne(t *testing.T) {
	r := attachTo(t, "a", "flaky=b")
	steady := mockTap{}.start(t, r.at("a"))
	lives := []mockTap{{}, {}, {blocks: 33}, {blocks: 33, seats: 9}, {blocks: 33, seats: 9, seed: 1, randomSeed: true}, {blocks: 33, seats: 9, seed: 2, randomSeed: true}}
	for i, life := range lives {
		engine := life.start(t, r.at("b"))
		engine.serve(t, 7, 8)
		engine.kill()
		await(t, "the loss", func() bool { return r.Status().Gaps == i+1 })
		steady.serve(t, 7, 8)
	}
	r.awaitRequests(2 * len(lives))
	if s := r.Status(); s.Engines != 2 || s.Attached != 1 || s.Blocks != 31 {
		t.Errorf("with one engine lost, the status is %+v", s)
	}
	r.finish()
	a := r.read("rank0")
	if len(a.gaps) > 0 || len(a.prompts) != len(lives) {
		t.Errorf("the steady engine has %s", a.outline)
	}
	if got := r.read("rank1").outline; got != "keyframe request gap keyframe request gap end" {
		t.Errorf("the first file has %s", got)
	}
	schemes := map[int]bool{}
	for restart := 1; restart <= 4; restart++ {
		c := r.read(fmt.Sprint("rank1.restart", restart))
		alike := restart <= 2
		if c.outline != "keyframe request gap end" || c.Replica.Name != "flaky" || c.Replica.Restart != restart ||
			(fleet.WhyApart(a.Header, c.Header) == nil) != alike || (c.prompts[0] == a.prompts[0]) != alike {
			t.Fatalf("restart %d has %+v, %s and %v", restart, c.Replica, c.outline, c.prompts)
		}
		if lost := c.gaps[0]; lost < c.requests[0].Time || lost > a.requests[restart+1].Time+c.Replica.Clock.Error+a.Replica.Clock.Error {
			t.Errorf("restart %d was lost at %v", restart, lost)
		}
		schemes[c.Replica.Hashing.Scheme] = true
	}
	if len(schemes) != 3 || !r.said("replica 0 and flaky do not seed their hashes alike") || !r.said("PYTHONHASHSEED=0") {
		t.Errorf("the schemes are %v, and it said %q", schemes, r.news)
	}
}

func TestAnUnfitEngineIsLeftOut(t *testing.T) {
	r := attachTo(t, "a", "b")
	mockTap{unfit: "it lacks a thing"}.start(t, r.at("a"))
	r.awaitNews("a is left out until it is mended: it lacks a thing")
	mockTap{}.start(t, r.at("b")).serve(t, 1)
	if _, err := r.Ready(t.Context()); err == nil || !strings.Contains(err.Error(), "it lacks a thing") {
		t.Errorf("waiting for both: %v", err)
	}
	r.finish()
	if c := r.read("rank1"); c.outline != "keyframe request end" || !strings.Contains(fmt.Sprint(r.Absent()), "it lacks a thing") {
		t.Errorf("the fit one has %s, and %v are absent", c.outline, r.Absent())
	}

	r = attachTo(t, "a", "b")
	for _, name := range []string{"a", "b"} {
		mockTap{unfit: "it lacks a thing"}.start(t, r.at(name))
	}
	<-r.Failed()
	if err := r.Close(); err == nil || !strings.Contains(err.Error(), "it lacks a thing") {
		t.Errorf("with no fit engine: %v", err)
	}
}

func TestAnOlderTapIsRecordedButNotCompared(t *testing.T) {
	r := attachTo(t, "a", "b")
	mockTap{}.start(t, r.at("a")).serve(t, 1)
	mockTap{old: true}.start(t, r.at("b")).serve(t, 1)
	r.awaitRequests(2)
	r.finish()
	a, b := r.read("rank0"), r.read("rank1")
	if fleet.WhyApart(a.Header, b.Header) == nil || b.Replica.Clock != nil || b.outline != "keyframe request end" || !r.said("Run `kvreel tap` again") {
		t.Errorf("it has %+v and %s, and it said %q", b.Replica, b.outline, r.news)
	}
}

// slowRelay forwards one connection. It holds the tap's first answers for long, which would mislead by half of that.
func slowRelay(t *testing.T, from, to string, long time.Duration) {
	listener, err := net.Listen("unix", from)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn, delay func(n int) time.Duration) {
		defer func() { _ = to.Close() }()
		for n, buffer := 0, make([]byte, 1<<16); ; n++ {
			size, err := from.Read(buffer)
			time.Sleep(delay(n))
			if _, _ = to.Write(buffer[:size]); err != nil {
				return
			}
		}
	}
	go func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		far, err := net.Dial("unix", to)
		if err != nil {
			t.Error(err)
			return
		}
		go pass(far, near, func(int) time.Duration { return 2 * time.Millisecond })
		pass(near, far, func(n int) time.Duration { return max(time.Duration(1-n)*long, 5*time.Millisecond) })
	}()
}

func TestClocksThatAreOffAreCorrected(t *testing.T) {
	t.Parallel()
	const long = time.Second
	r := attachTo(t, "a", "b", "c")
	offsets := []time.Duration{0, 7 * time.Minute, -190 * time.Second}
	var taps []*runningTap
	for i, name := range []string{"a", "b", "c"} {
		taps = append(taps, mockTap{ahead: offsets[i]}.start(t, r.at(name+".far")))
		slowRelay(t, r.at(name), r.at(name+".far"), long)
	}
	recordings, err := r.Ready(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var before, after []time.Time
	for _, tap := range taps {
		before = append(before, time.Now())
		tap.serve(t, 1)
		after = append(after, time.Now())
	}
	r.finish()
	for i, recording := range recordings {
		clock, request := recording.Header.Replica.Clock, r.read(fmt.Sprint("rank", i)).requests[0]
		// The greeting alone would leave half of long in doubt.
		if math.Abs(clock.Offset-offsets[i].Seconds()) > clock.Error || clock.Error < 0.0035 || clock.Error >= long.Seconds()/2 {
			t.Errorf("an offset of %v was measured as %+v", offsets[i], clock)
		}
		from, to := r.Clock(before[i])-clock.Error, r.Clock(after[i])+clock.Error
		for _, at := range []float64{request.Time, *request.Payload.(*event.Request).Arrival} {
			if at < from || at > to {
				t.Errorf("with an offset of %v, a request from between %v and %v is at %v", offsets[i], from, to, at)
			}
		}
	}
	if !r.said("the clock of replica 1 is off this host's by +4") || r.said("the clock of replica 0") {
		t.Errorf("it said %q", r.news)
	}
}

func TestAddressesAndNames(t *testing.T) {
	t.Chdir(shortDir(t))
	if err := os.Mkdir("zone=1", 0o777); err != nil {
		t.Fatal(err)
	}
	paths := []string{"a=b.sock", "zone=1/tap.sock", "./c=d.sock", filepath.Join(shortDir(t), "e=f")}
	for _, path := range append(paths[:4:4], "g=h") {
		mockTap{}.start(t, path)
	}
	r, err := vllm.Attach(append(paths, "gpu-7.eu=g=h"), vllm.Options{Output: "e.jsonl"})
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = r.Close() }()
	recordings, err := r.Ready(t.Context())
	var names []string
	for _, recording := range recordings {
		names = append(names, recording.Header.Replica.Name)
	}
	if err != nil || !slices.Equal(names, []string{"", "", "", "", "gpu-7.eu"}) {
		t.Errorf("the names are %q, %v", names, err)
	}

	for addrs, want := range map[string]string{
		"x=one,x=two":                  "two engines are named x",
		"x=one,y=./one":                "given twice",
		"=one":                         "cannot name an engine",
		"<b>=one":                      "cannot name an engine",
		"replica 1=one":                "cannot name an engine",
		"x=":                           "not the address of a tap",
		strings.Repeat("x", 64) + "=y": "cannot name an engine",
		strings.Repeat("x,", 256):      "more than the 256",
	} {
		if err := vllm.CheckAttach(strings.Split(addrs, ",")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", addrs, err, want)
		}
	}
}
