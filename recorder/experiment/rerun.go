// Package experiment puts the simulator to work: it reruns recordings, fits step times to real runs, and tries other
// settings on a workload.
package experiment

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/follow"
	"github.com/kvreel/kvreel/recorder/internal/release"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/sched"
	"github.com/kvreel/kvreel/recorder/state"
	"github.com/kvreel/kvreel/recorder/workload"
)

// Rerun runs the simulator's scheduler beside a recording. It takes from the recording only what the scheduler cannot
// decide: arrivals, aborts, cache resets, stop tokens, what generated blocks held, and when each step was scheduled and
// completed. All else is decided afresh, and compared.
type Rerun struct {
	Agreement

	config              sched.Config
	recorded, simulated *state.State
	sched               *sched.Scheduler // nil while the recorded state is not fully known
	requests            map[int]*rerunRequest
	touched             changes
	twins               map[int64]bool // identities that two blocks had when the scheduler was restored
	hitTwin             bool
	metDefect           bool // the current event has a victim that was ahead of the request being served
	lapse               lapse
	interruptions       follow.Interruptions
	suspected           *Difference // that of a step at which an unmarked pause may have begun
	suspectedSteps      int         // from that one on

	recordedFree, simulatedFree []int32 // scratch, for comparing the free queues
}

type rerunRequest struct {
	sched.Request
	known event.IDs
}

// NewRerun starts on a recording with that header. rules may be "", for those of the recorded engine.
func NewRerun(h *event.Header, rules string) (*Rerun, error) {
	if h.Source != event.Recorded && h.Source != event.Simulated {
		return nil, fmt.Errorf("the recording is %s, so it lacks the scheduler's decisions: only a recorded or simulated one can be rerun", h.Source)
	}
	if h.Engine != "vllm" || h.NullBlock == nil || *h.NullBlock != 0 {
		return nil, fmt.Errorf("an engine other than vLLM (%.40q) %w", h.Engine, sim.ErrUnsupported)
	}
	carried, err := json.Marshal(struct {
		event.Settings
		Groups  []event.Group `json:"groups"`
		Version string        `json:"engine_version"`
	}{h.Settings, h.Groups, h.EngineVersion})
	if err != nil {
		return nil, err
	}
	options := sim.Options{}
	if rules != "" {
		options.Values = map[string]string{"rules": rules}
	}
	config, err := sim.Configure(&workload.Workload{Name: "the header", Config: carried}, options)
	if err != nil {
		return nil, err
	}
	r := &Rerun{Agreement: Agreement{Rules: config.Rules.Version}, config: config.Config}
	if version := cmp.Or(rules, h.EngineVersion); version == "" {
		r.Doubt = "the recording names no vLLM version"
	} else {
		_, r.Doubt = release.Nearest(version)
	}
	r.config.NumBlocks = h.Settings.NumBlocks
	if len(h.Groups) == 0 || h.Settings.BlockSize != h.Groups[0].BlockSize {
		return nil, fmt.Errorf("a prefix match unit other than the block size %w", sim.ErrUnsupported)
	}
	if r.recorded, err = state.New(h); err != nil {
		return nil, err
	}
	r.recorded.OnOp = r.learn
	return r, r.restore()
}

// restore starts the simulator from the recorded state.
func (r *Rerun) restore() (err error) {
	if r.simulated, err = state.New(r.recorded.Header); err != nil {
		return err
	}
	if err := r.simulated.Apply(&event.Event{Payload: r.recorded.Keyframe()}); err != nil {
		return err
	}
	r.simulated.OnOp = r.touched.noteSimulated
	r.requests, r.twins = map[int]*rerunRequest{}, map[int64]bool{}
	ids := slices.Sorted(slices.Values(r.recorded.Pool.IDs))
	for i := 1; i < len(ids); i++ {
		if ids[i] != 0 && ids[i] == ids[i-1] {
			r.twins[ids[i]] = true
		}
	}
	r.sched, err = sched.Restore(r.config, r.recorded, r.describe)
	return err
}

func (r *Rerun) describe(was *state.Request) *sched.Request {
	req := &rerunRequest{Request: sched.Request{
		Handle: was.Req, PromptLen: was.PromptLen, MaxTokens: cmp.Or(was.MaxTokens, r.config.MaxModelLen),
		Priority: was.Priority, Arrival: was.Queued, NoLookup: was.NoLookup, Patient: true,
	}}
	if was.Arrival != nil {
		req.Arrival = *was.Arrival
	}
	if r.recorded.Header.Source == event.Recorded { // in a simulation, equal times stand for arrivals one after another
		req.ID = was.ID
	}
	req.extend(0, was.IDs)
	r.requests[was.Req] = req
	return &req.Request
}

// extend learns the identities of blocks from at on. Later blocks get identities that no recording uses, so that
// hashing one too early shows as a difference.
func (req *rerunRequest) extend(at int, ids event.IDs) {
	if n := req.known.Len(); at <= n {
		req.known = req.known.AppendRange(ids, n-at, event.MaxTokens)
	}
	unknown := event.Run{First: 1<<60 + int64(req.Handle%(1<<30))*event.MaxTokens, Len: event.MaxTokens}
	req.IDs = append(append(req.IDs[:0], req.known...), unknown)
}

// learn sees each recorded op, before the simulator makes its own decisions for that event.
func (r *Rerun) learn(op *event.Op, was *state.Request, blocks []int32) {
	r.touched.noteRecorded(op, was, blocks)
	r.lapse.note(op)
	req := r.requests[op.Req]
	if req == nil {
		return
	}
	switch op.Kind {
	case event.OpHash:
		at := op.At
		if len(op.Blocks) > 0 {
			at = max(slices.Index(was.Tables[0], op.Blocks[0]), 0)
		}
		req.extend(at, op.IDs)
	case event.OpIdentify:
		req.extend(was.IDs.Len(), op.IDs)
	case event.OpHit: // on resuming, it may hit a generated block that only another request hashed
		var ids event.IDs
		for _, b := range blocks {
			ids, r.hitTwin = ids.Append(r.recorded.Pool.IDs[b]), r.hitTwin || r.twins[r.recorded.Pool.IDs[b]]
		}
		req.extend(len(was.Tables[0]), ids)
	case event.OpPreempt:
		running := r.recorded.Running
		r.metDefect = r.metDefect || slices.Index(running, was) < slices.Index(running, r.recorded.Request(op.For))
	case event.OpFinish:
		if op.Reason != event.FinishLength {
			req.StopAfter(was.Generated)
		}
	}
}

// Apply takes the recording's next event. After a difference it does nothing.
// Where the engine does something that is not simulated, steps are skipped until that is over.
func (r *Rerun) Apply(e *event.Event, line int) error {
	if r.Difference != nil || e.IsAnnotation() {
		return nil
	}
	r.touched.reset()
	r.hitTwin, r.metDefect = false, false
	if k, ok := e.Payload.(*event.Keyframe); ok && !k.Sync && r.sched != nil {
		r.differ(e, line, r.compareFreeQueues())
		return nil
	}
	if err := r.recorded.Apply(e); err != nil {
		return err
	}
	resets, pauses := r.interruptions.Resets, len(r.interruptions.Pauses)
	r.interruptions.Apply(r.recorded, e)
	cause := r.lapse.see(e, r.recorded)
	if r.suspected != nil && !r.weighPause(e, r.interruptions.Resets > resets) {
		return nil
	}
	if cause != "" {
		r.suspend(cause)
	}
	if r.lapse.cause == causeReset && len(r.interruptions.Pauses) > pauses { // the reset began an unmarked pause
		r.lapse.cause = causePause
	}
	if r.sched == nil {
		return r.catchUp(e)
	}
	own, err := r.decide(e)
	if err != nil || own == nil {
		return err
	}
	if err := r.simulated.Apply(&event.Event{Step: e.Step, Time: e.Time, Payload: own}); err != nil {
		return err
	}
	d := r.compare(e.Payload, own)
	if d != nil && r.mayBePause(e) {
		r.suspectPause(e, line, d)
		return nil
	}
	if d != nil && r.hitTwin { // the recording cannot say which twin the engine would find
		r.suspend(causeTwins)
		return r.catchUp(e)
	}
	if _, isStep := own.(*event.Schedule); isStep && d == nil {
		r.Compared++
	}
	r.differ(e, line, d)
	return nil
}

// Finish makes the last comparison, once the recording has ended on that line.
func (r *Rerun) Finish(line int) {
	r.Difference = cmp.Or(r.Difference, r.suspected)
	if r.Difference == nil && r.sched != nil && r.recorded.Last != nil {
		r.differ(&event.Event{Step: r.recorded.Last.Step}, line, r.compareFreeQueues())
	}
}

func (r *Rerun) differ(e *event.Event, line int, d *Difference) {
	r.Difference = d
	if d == nil {
		return
	}
	d.Step, d.Line = e.Step, line
	if v, _ := release.Parse(r.recorded.Header.EngineVersion); r.metDefect && v.HasPriorityDefect() && r.recorded.Header.Source == event.Recorded {
		d.Cause = "the priority defect of vLLM up to 0.11.0, which is not simulated: a victim keeps its tokens, and another request loses its turn"
	}
}

// decide returns the simulator's counterpart of a recorded event, or nil if there is none.
func (r *Rerun) decide(e *event.Event) (event.Payload, error) {
	switch p := e.Payload.(type) {
	case *event.Request:
		own := *p
		own.Passes = r.sched.Add(r.describe(r.recorded.Request(p.Req)))
		r.touched.misplaced = own.Passes != p.Passes
		return &own, nil
	case *event.Schedule:
		own, _ := r.sched.Schedule()
		return own, nil
	case *event.Complete:
		if !r.recorded.Done.Seen {
			return nil, nil // it was scheduled before the attach, for requests that are gone
		}
		ops, _ := r.sched.Complete()
		r.forget(ops)
		return &event.Complete{Ops: ops}, nil
	case *event.Change:
		return r.change(p.Ops), nil
	}
	return nil, errors.New("the line sets state with no cause, so the recording cannot be rerun")
}

func (r *Rerun) change(recorded []event.Op) *event.Change {
	own := &event.Change{}
	for _, op := range recorded {
		switch req := r.requests[op.Req]; {
		case op.Kind == event.OpFinish && req != nil && !req.Finished():
			for _, done := range r.sched.Finish(&req.Request, op.Reason) {
				done.IDs = slices.Clone(done.IDs)
				own.Ops = append(own.Ops, done)
			}
		case op.Kind == event.OpReset && r.sched.ResetPrefixCache():
			own.Ops = append(own.Ops, op)
		}
	}
	r.forget(own.Ops)
	return own
}

func (r *Rerun) forget(ops []event.Op) {
	for i := range ops {
		if ops[i].Kind == event.OpFinish {
			delete(r.requests, ops[i].Req)
		}
	}
}
