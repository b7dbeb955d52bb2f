package sim

import (
	"encoding/json"
	"errors"
	"io"
	"math"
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
	// These are logged only for more than the plain engine.
	Tables    [][]any
	Transfers [][2]any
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
	// plain says that the engine has one group of full attention, and neither drafts nor a CPU tier.
	plain bool
	ids   map[int]string
	// rejected is the line at which the simulator first gave a request up. vLLM tries on.
	rejected int
}

func (l *logger) onOp(op *event.Op, r *state.Request, blocks []int32) {
	line := &l.line
	switch op.Kind {
	case event.OpAdmit:
		line.Admitted = append(line.Admitted, admission{ID: r.ID, Resumed: r.Preemptions > 0, CachedTokens: op.Tokens})
	case event.OpHit:
		if l.plain {
			line.Admitted[len(line.Admitted)-1].HitBlocks = slices.Clone(blocks)
		}
	case event.OpAlloc:
		if !l.plain {
			return
		}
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
		if op.Reason == event.FinishRejected {
			l.rejected = min(l.rejected, len(l.lines))
		}
		if op.Reason == event.FinishAbort {
			line.Aborted = append(line.Aborted, r.ID)
		} else {
			line.Finished = append(line.Finished, r.ID)
		}
	}
}

func (l *logger) hear(e *event.Event) error {
	if len(l.lines) > 100_000 {
		return errors.New("the scenario does not end")
	}
	if p, ok := e.Payload.(*event.Offload); ok {
		for _, t := range p.Started {
			l.line.Transfers = append(l.line.Transfers, [2]any{l.ids[t.Req], float64(t.Len())})
		}
		return nil
	}
	if _, completes := e.Payload.(*event.Complete); l.scheduled && !completes {
		l.endLine()
	}
	if err := l.state.Apply(e); err != nil {
		return err
	}
	switch p := e.Payload.(type) {
	case *event.Request:
		l.line.Arrived, l.ids[p.Req] = append(l.line.Arrived, p.ID), p.ID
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
		if !l.plain {
			line.Tables = append(line.Tables, tablesOf(r))
		}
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

// tablesOf returns a request's computed tokens and its tables, as JSON decodes them.
func tablesOf(r *state.Request) []any {
	row := []any{float64(r.Computed)}
	for _, table := range r.Tables {
		blocks := []any{}
		for _, b := range table {
			blocks = append(blocks, float64(b))
		}
		row = append(row, blocks)
	}
	return row
}

// forgetCalls drops the fields that list calls on the plain cache manager. Tables and the pool show their effects.
func (line *logLine) forgetCalls() {
	line.Admitted, line.NewBlocks, line.Evicted, line.Hashed, line.Finished = nil, nil, nil, nil, nil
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
	steps, whole := compareUntilRejection(t, rules, casePath, logPath)
	if !whole {
		t.Errorf("%s: the simulator rejects a request at step %d", casePath, steps)
	}
	return steps
}

// compareUntilRejection is compareWithLog up to the step, if any, at which the simulator gives up a request.
func compareUntilRejection(t *testing.T, rules, casePath, logPath string) (steps int, whole bool) {
	t.Helper()
	s := simulation(t, casePath, workload.Options{}, map[string]string{"rules": rules})
	folded, err := state.New(s.Header())
	if err != nil {
		t.Fatal(err)
	}
	c := s.Config
	l := &logger{state: folded, plain: !c.Layout.Hybrid() && c.Speculation.Drafts+c.OffloadChunks == 0, ids: map[int]string{}, rejected: math.MaxInt}
	folded.OnOp = l.onOp
	if _, err := s.Run(t.Context(), l.hear); err != nil {
		t.Fatal(err)
	}
	want := readLog(t, logPath)
	for i := range min(len(want), len(l.lines), l.rejected) {
		if !l.plain {
			want[i].forgetCalls()
			l.lines[i].forgetCalls()
		}
		if reflect.DeepEqual(want[i], l.lines[i]) { // far quicker than cmp, but tells empty from nil
			continue
		}
		if diff := cmp.Diff(want[i], l.lines[i], cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s, step %d (-vLLM +simulator):\n%s", casePath, want[i].Step, diff)
			return i, true
		}
	}
	if l.rejected < math.MaxInt {
		return l.rejected, false
	}
	if len(want) != len(l.lines) || len(want) == 0 {
		t.Errorf("%s: vLLM took %d steps, and the simulator %d", casePath, len(want), len(l.lines))
	}
	return len(want), true
}
