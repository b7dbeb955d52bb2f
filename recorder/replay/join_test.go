package replay

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
)

func TestJoinByWholeID(t *testing.T) {
	var written []string
	j := newJoiner(func(rank int, e *event.Event) {
		c := e.Payload.(*event.Client)
		written = append(written, fmt.Sprintf("%s=%d/%d", c.ID, rank, c.Req))
	})
	arrive := func(rank, req int, id string) { j.see(rank, &event.Event{Payload: &event.Request{Req: req, ID: id}}) }
	end := func(id string, refused bool) { j.add(&event.Event{Payload: &event.Client{ID: id}}, refused) }
	for _, id := range []string{"bench-1", "bench-10", "bench-12345678", "replay-1", "replay-0", "refused", "lost"} {
		j.expect(id)
	}
	arrive(0, 1, "chatcmpl-bench-100")
	arrive(0, 2, "cmpl-other-bench-1-0")
	arrive(0, 3, "chatcmpl-bench-10-0a1b2c3d")
	arrive(0, 4, "chatcmpl-bench-12345678")
	end("bench-1", false) // before the tap has reported it
	end("lost", false)
	end("refused", true)
	end("bench-10", false)
	arrive(1, 3, "chatcmpl-bench-1")
	arrive(1, 4, "cmpl-replay-1-0-00000000")
	arrive(1, 5, "cmpl-replay-0-0")
	arrive(1, 6, "cmpl-replay-0-0") // another client's
	for _, id := range []string{"replay-0", "replay-1", "bench-12345678"} {
		end(id, false)
	}
	j.flush()
	want := []string{"refused=0/0", "bench-10=0/3", "bench-1=1/3", "replay-0=1/5", "replay-1=1/4", "bench-12345678=0/4", "lost=0/0"}
	if diff := cmp.Diff(want, written); diff != "" {
		t.Error(diff)
	}

	for _, tokens := range []int{16, 48} { // admitted, and again after a preemption
		j.see(1, &event.Event{Payload: &event.Schedule{Ops: []event.Op{{Kind: event.OpAdmit, Req: 3, Tokens: tokens, Loaded: 16}}}})
	}
	if m := j.find("bench-1"); m.cached == nil || *m.cached != 32 || j.find("bench-10").cached != nil {
		t.Errorf("the first admission's tokens went astray: %+v", m)
	}
}

func TestJoinFollowsARequestThroughARouter(t *testing.T) {
	var written []string
	j := newJoiner(func(rank int, e *event.Event) {
		c := e.Payload.(*event.Client)
		written = append(written, fmt.Sprintf("%s=%d/%d", c.ID, rank, c.Req))
	})
	see := func(rank int, p event.Payload) { j.see(rank, &event.Event{Payload: p}) }
	end := func(id, replyID, failure string) {
		j.answered(id, replyID)
		j.add(&event.Event{Payload: &event.Client{ID: id, Error: failure}}, false)
	}
	for i, id := range []string{"retried", "failed", "answered", "hung"} {
		j.expect(id)
		see(1, &event.Request{Req: i + 1, ID: "chatcmpl-" + id})
	}
	see(1, &event.Gap{}) // that engine dies
	end("retried", "chatcmpl-retried", "")
	end("failed", "chatcmpl-failed", "the connection closed")
	end("answered", "chatcmpl-answered", "")
	see(0, &event.Request{Req: 7, ID: "chatcmpl-retried"})
	j.restart(1)
	written = append(written, "restart")
	end("hung", "", "timed out")

	for _, id := range []string{"unseen", "renamed", "split"} {
		j.expect(id)
	}
	see(1, &event.Keyframe{Running: []event.RequestState{{Request: event.Request{Req: 4, ID: "chatcmpl-unseen", Unseen: true}}}})
	end("unseen", "chatcmpl-unseen", "")
	see(1, &event.Request{Req: 5, ID: "cmpl-own1-0-0a1b2c3d"})
	end("renamed", "cmpl-own1", "")
	see(0, &event.Request{Req: 8, ID: "cmpl-own2-0", Half: &event.Half{}})
	end("split", "cmpl-own2", "")
	see(1, &event.Request{Req: 6, ID: "cmpl-own2-0", Half: &event.Half{Decode: true}})
	j.flush()
	want := []string{"failed=1/2", "retried=0/7", "answered=1/3", "restart", "unseen=1/4", "renamed=1/5", "split=1/6", "hung=1/0"}
	if diff := cmp.Diff(want, written); diff != "" {
		t.Error(diff)
	}
}
