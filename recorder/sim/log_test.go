package sim

import (
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// logLine is one step as the lab's drive.py logs it; docs/internals/testing-vllm.md gives the fields.
type logLine struct {
	Step                                  int
	Arrived, Aborted, Preempted, Finished []string
	Scheduled                             [][2]any
	Admitted                              []admission
	NewBlocks                             [][2]any `json:"new_blocks"`
	Evicted, Hashed                       []int32
	Running, Waiting                      []string
	Free, Cached, Lookups, Queries, Hits  int
	FreeSum                               uint32  `json:"free_sum"`
	PoolSum                               uint32  `json:"pool_sum"`
	FreeQueue                             []int32 `json:"free_queue"`
	RefCounts                             []int32 `json:"ref_counts"`
}

type admission struct {
	ID           string
	Resumed      bool
	CachedTokens int     `json:"cached_tokens"`
	HitBlocks    []int32 `json:"hit_blocks"`
}

func readLog(t *testing.T, path string) (lines []logLine) {
	t.Helper()
	f, err := input.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	decoder := json.NewDecoder(f)
	decoder.DisallowUnknownFields()
	for {
		var line logLine
		if err := decoder.Decode(&line); errors.Is(err, io.EOF) {
			return lines
		} else if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, line)
	}
}

// logger makes that log from events alone, so that a match shows both the decisions and their recording to be right.
type logger struct {
	state     *state.State
	lines     []logLine
	line      logLine
	scheduled bool
}

func (l *logger) onOp(op *event.Op, r *state.Request, blocks []int32) {
	line := &l.line
	switch op.Kind {
	case event.OpAdmit:
		line.Admitted = append(line.Admitted, admission{ID: r.ID, Resumed: r.Preemptions > 0, CachedTokens: op.Tokens})
	case event.OpHit:
		line.Admitted[len(line.Admitted)-1].HitBlocks = slices.Clone(blocks)
	case event.OpAlloc:
		var taken []any
		for _, b := range blocks {
			if taken = append(taken, float64(b)); l.state.Pool.IDs[b] != 0 {
				line.Evicted = append(line.Evicted, b)
			}
		}
		line.NewBlocks = append(line.NewBlocks, [2]any{r.ID, taken})
	case event.OpHash:
		line.Hashed = append(line.Hashed, blocks...)
	case event.OpPreempt:
		line.Preempted = append(line.Preempted, r.ID)
	case event.OpFinish:
		if op.Reason == event.FinishAbort {
			line.Aborted = append(line.Aborted, r.ID)
		} else {
			line.Finished = append(line.Finished, r.ID)
		}
	}
}

func (l *logger) hear(e *event.Event) error {
	if _, completes := e.Payload.(*event.Complete); l.scheduled && !completes {
		l.endLine()
	}
	if err := l.state.Apply(e); err != nil {
		return err
	}
	switch p := e.Payload.(type) {
	case *event.Request:
		l.line.Arrived = append(l.line.Arrived, p.ID)
	case *event.Schedule:
		l.scheduled, l.line.Step = true, e.Step
		l.line.Lookups, l.line.Queries, l.line.Hits = p.Lookups, p.Queries, p.Hits
		for _, g := range l.state.Last.Grants {
			l.line.Scheduled = append(l.line.Scheduled, [2]any{l.state.Request(g.Req).ID, float64(g.Tokens)})
		}
	}
	return nil
}

func (l *logger) endLine() {
	line, pool := l.line, &l.state.Pool
	for _, r := range l.state.Running {
		line.Running = append(line.Running, r.ID)
	}
	for _, r := range l.state.Waiting {
		line.Waiting = append(line.Waiting, r.ID)
	}
	line.Free, line.Cached = pool.NumFree(), pool.Hashed
	for b := range pool.Free() {
		line.FreeSum = line.FreeSum*1000003 + uint32(b) + 1
	}
	for b, refs := range pool.Refs {
		line.PoolSum = line.PoolSum*1000003 + uint32(2*refs) + uint32(min(pool.IDs[b], 1)) + 1
	}
	if len(pool.Refs) <= 64 {
		line.FreeQueue, line.RefCounts = slices.Collect(pool.Free()), slices.Clone(pool.Refs)
	}
	l.lines, l.line, l.scheduled = append(l.lines, line), logLine{}, false
}

func simulation(t testing.TB, name string, options workload.Options, values map[string]string) *Simulation {
	t.Helper()
	w, err := workload.Load(name, options)
	if err != nil {
		t.Fatal(err)
	}
	config, err := Configure(w, Options{Values: values})
	if err != nil {
		t.Fatal(err)
	}
	return &Simulation{Config: config, Workload: w}
}

// compareWithLog simulates a case, and requires every field of every step to be as in the real scheduler's log.
func compareWithLog(t *testing.T, rules, casePath, logPath string) (steps int) {
	t.Helper()
	s := simulation(t, casePath, workload.Options{}, map[string]string{"rules": rules})
	folded, err := state.New(s.Header())
	if err != nil {
		t.Fatal(err)
	}
	l := &logger{state: folded}
	folded.OnOp = l.onOp
	if _, err := s.Run(t.Context(), l.hear); err != nil {
		t.Fatal(err)
	}
	want := readLog(t, logPath)
	for i := range min(len(want), len(l.lines)) {
		if reflect.DeepEqual(want[i], l.lines[i]) { // far quicker than cmp, but tells empty from nil
			continue
		}
		if diff := cmp.Diff(want[i], l.lines[i], cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s, step %d (-vLLM +simulator):\n%s", casePath, want[i].Step, diff)
			return i
		}
	}
	if len(want) != len(l.lines) || len(want) == 0 {
		t.Errorf("%s: vLLM took %d steps, and the simulator %d", casePath, len(want), len(l.lines))
	}
	return len(want)
}
