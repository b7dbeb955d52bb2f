package trigger

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
)

// rig is a Machine for a window of 10 minutes, which waits up to 60 s for a request and 5 s more, and is armed after 5 minutes.
type rig struct {
	*testing.T
	*Machine
	rank, step, req int
	saved, news     []string
}

func newRig(t *testing.T, triggers ...string) *rig {
	limits, err := Parse(triggers, 10*time.Minute)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, Machine: New(limits, 10*time.Minute)}
	for rank := 1; rank >= 0; rank-- {
		r.rank = rank
		if err := r.Begin(fmt.Sprint("file", rank), &event.Header{Version: event.Version, Source: event.Recorded, Rank: rank}); err != nil {
			t.Fatal(err)
		}
		r.at(0, &event.Keyframe{Sync: true})
	}
	return r
}

func (r *rig) at(t float64, p event.Payload) {
	r.Engine(r.rank).Event(&event.Event{Step: r.step, Time: t, Payload: p})
	r.poll(t)
}

func (r *rig) poll(t float64) {
	due, news := r.Due(t, false)
	for _, in := range due {
		r.saved = append(r.saved, fmt.Sprintf("%s r%d at %g until %g", in.Kind, in.Req, in.Time, in.Until))
	}
	r.news = append(r.news, news...)
}

// idle gives a heartbeat for each second from one time to another.
func (r *rig) idle(from, to float64) {
	for t := from; t <= to; t++ {
		r.Engine(r.rank).Heartbeat(t)
		r.poll(t)
	}
}

func (r *rig) schedule(t float64, ops ...event.Op) {
	r.step++
	r.at(t, &event.Schedule{Ops: ops})
}

func (r *rig) op(kind event.OpKind) event.Op { return event.Op{Kind: kind, Req: r.req} }

func (r *rig) arrive(t float64) {
	r.req++
	r.at(t, &event.Request{Req: r.req, PromptLen: 1})
}

// serve runs a request that arrives at the first time, and has a token at each of the others.
func (r *rig) serve(arrival float64, tokens ...float64) {
	r.arrive(arrival)
	r.schedule(arrival, r.op(event.OpAdmit))
	for _, t := range tokens[:len(tokens)-1] {
		r.at(t, &event.Complete{})
		r.schedule(t)
	}
	r.at(tokens[len(tokens)-1], &event.Complete{Ops: []event.Op{r.op(event.OpFinish)}})
}

func (r *rig) want(saved ...string) {
	r.Helper()
	if diff := cmp.Diff(saved, r.saved); diff != "" {
		r.Errorf("(-want +got)\n%s", diff)
	}
	r.saved = nil
}

func TestALimitMustBePassed(t *testing.T) {
	r := newRig(t, "ttft=2s", "itl=500ms")
	r.serve(1, 3, 3.5, 4)
	r.idle(5, 100)
	r.want()
	r.serve(101, 102, 102.25, 103, 103.25)
	r.idle(104, 500)
	r.want("itl r2 at 102.75 until 108")
	r.serve(501, 504)
	r.idle(505, 600)
	r.want("ttft r3 at 503 until 509")
}

func TestAWaitCountsFromTheFrontEndAndUpToAnAbort(t *testing.T) {
	r := newRig(t, "ttft=2s")
	r.req = 1
	r.at(10, &event.Request{Req: 1, PromptLen: 1, Arrival: new(7.0)})
	r.at(11, &event.Change{Ops: []event.Op{r.op(event.OpFinish)}})
	r.idle(12, 100)
	r.want("ttft r1 at 10 until 16")
}

func TestAHungEngineIsOneStorm(t *testing.T) {
	r := newRig(t, "ttft=2s")
	r.arrive(1)
	r.idle(2, 7200)
	r.want("ttft r1 at 3 until 64")
}

func TestTimeThatWasNotSeenPassesNoLimit(t *testing.T) {
	r := newRig(t, "ttft=2s", "itl=500ms")
	r.arrive(1)
	r.poll(100) // the tap is late
	r.schedule(1.5, r.op(event.OpAdmit))
	r.at(2, &event.Complete{})
	r.at(50, &event.Gap{})
	r.idle(101, 200)
	old := event.RequestState{Request: event.Request{Req: 2, PromptLen: 1, Arrival: new(60.0), Unseen: true}}
	r.at(201, &event.Keyframe{Sync: true, Waiting: []event.RequestState{old}})
	r.at(202, &event.Request{Req: 3, PromptLen: 1, Arrival: new(150.0)})
	r.idle(202, 203)
	r.poll(900)
	r.want()
	r.idle(204, 204)
	r.poll(960)
	r.want("ttft r2 at 203 until 960")
}

func TestHoursOfStormMakeOneSaveOfTheWorstSoFar(t *testing.T) {
	r := newRig(t, "ttft=2s", "itl=500ms")
	r.serve(0, 3, 4)
	r.serve(4, 11, 12)
	const last = 3 * 3600
	for at := 12.0; at < last; at += 4 {
		r.serve(at, at+3, at+4)
	}
	r.want("ttft r2 at 6 until 16")
	if held := r.HeldBack(); held[TTFT] != r.req-1 || held[ITL] != r.req || len(r.news) != 18 || !strings.Contains(r.news[0], "holding back") {
		t.Errorf("%v of %d requests, and the news is %q", held, r.req, r.news)
	}
	r.Signal(last)
	r.idle(last+1, last+300)
	r.serve(last+300, last+303)
	r.idle(last+304, last+310)
	r.want("signal r0 at 10800 until 10801", fmt.Sprintf("ttft r%d at 11102 until 11108", r.req))
}

func TestPreemptionsAreCountedForEachEngineOverTheirUnit(t *testing.T) {
	r := newRig(t, "preemptions=2/m")
	preempt := func(rank int, at float64) {
		r.rank = rank
		r.arrive(at)
		r.at(at, &event.Change{Ops: []event.Op{r.op(event.OpAdmit), r.op(event.OpPreempt), r.op(event.OpFinish)}})
	}
	for _, at := range []float64{0, 30, 61, 91} {
		preempt(0, at)
		preempt(1, at)
	}
	r.idle(92, 100)
	r.want()
	preempt(1, 101)
	r.idle(102, 200)
	r.want("preemptions r0 at 101 until 106")
}

func TestAFleetsSaveEndsWhereAllWereHeard(t *testing.T) {
	r := newRig(t, "ttft=2s")
	r.serve(1, 4)
	r.Engine(1).Heartbeat(8.25)
	r.idle(5, 9)
	r.want("ttft r1 at 3 until 8.25")
	r.serve(400, 403) // the other engine is frozen now
	r.idle(404, 410)
	r.want("ttft r2 at 402 until 408")
}

func TestACrashLoopIsOneStormThatHidesNoOtherDeath(t *testing.T) {
	r := newRig(t, "death")
	live := func(rank int, from, to float64, orderly bool) {
		r.rank = rank
		r.at(r.Engine(rank).seen().Event, &event.Gap{})
		r.at(from, &event.Keyframe{Sync: true})
		r.idle(from, to)
		r.Engine(rank).Lose(orderly)
		r.poll(to + 5)
	}
	live(0, 0, 10, true)
	r.want()
	for at := 1000.0; at < 5000; at += 1000 { // it takes long to start, and soon dies
		live(0, at, at+20, false)
	}
	live(1, 4100, 4100, false)
	live(0, 5000, 5300, false)
	r.want("death r0 at 1020 until 1025", "death r0 at 4100 until 4105", "death r0 at 5300 until 5305")
	if r.HeldBack()[Death] != 3 || len(r.news) != 3 {
		t.Errorf("%v, %q", r.HeldBack(), r.news)
	}
}

func TestAStormWhoseSaveFailedTriesAgain(t *testing.T) {
	r := newRig(t, "ttft=2s")
	r.serve(0, 3)
	due, _ := r.Due(3, true)
	r.Rearm(&due[0])
	r.serve(4, 7)
	r.idle(8, 20)
	r.want("ttft r2 at 6 until 12")
}

func TestBadTriggersAreRefusedByName(t *testing.T) {
	for text, want := range map[string]string{
		"ttft": "with its unit", "itl=-1s": "above zero", "ttft=6m": "--keep at least twice 6m0s", "ttft=1s ttft=2s": "has a limit already",
		"preemptions=20": "per s, m or h", "preemptions=-1/m": "whole number", "preemptions=100001/h": "up to 100000", "death=1": "death or signal", "tpot=1s": "itl=500ms",
	} {
		triggers := strings.Fields(text)
		if _, err := Parse(triggers, 10*time.Minute); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), triggers[len(triggers)-1]) {
			t.Errorf("%s: %v", text, err)
		}
	}
}
