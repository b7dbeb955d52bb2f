package main

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm/client/clienttest"
)

func TestReplayInAClosedLoop(t *testing.T) {
	d := newDesk(t)
	mock := &clienttest.Server{TokenGap: 10 * time.Millisecond}
	// The requests' own times are days apart, and must not be waited for.
	d.run(0, "replay gen:bursts,bursts=12,size=1,every=100000,input=20,output=8 --max-concurrency 3 -o out --vocab-size 32000 --base-url "+mock.Start(t))
	d.contains(d.stdout.String(), `"arrivals": "closed loop, 3 in flight"`)
	clients, most := d.recording("out/events.jsonl.zst").clients, 0
	for _, c := range clients {
		inFlight := 0
		for _, other := range clients {
			if other.Sent <= c.Sent && c.Sent < other.End {
				inFlight++
			}
		}
		most = max(most, inFlight)
	}
	if len(clients) != 12 || most != 3 {
		t.Errorf("%d requests, and at most %d at once", len(clients), most)
	}
	d.run(0, "simulate out/events.jsonl.zst -o again.jsonl")
	d.contains(d.stderr.String(), "arrivals: closed loop, 3 in flight")
}

func TestReplayFollowsTurns(t *testing.T) {
	d := newDesk(t)
	trace := `{"session_id": "a", "timestamp": 0, "input_length": 9, "output_length": 5}` + "\n"
	for _, length := range []int{9, 900, 9, 9} { // the second is left out
		trace += fmt.Sprintf(`{"session_id": "a", "delay": 40, "input_length": %d, "output_length": 5}`+"\n", length)
	}
	d.write("trace.jsonl", trace)
	mock := &clienttest.Server{MaxModelLen: 100, TokenGap: 5 * time.Millisecond, Intercept: func(w http.ResponseWriter, r *clienttest.Request) bool {
		if r.ID == "replay-3" {
			http.Error(w, "busy", http.StatusServiceUnavailable)
		}
		return r.ID == "replay-3"
	}}
	d.run(1, "replay trace.jsonl --skip-too-long -o out --vocab-size 32000 --base-url "+mock.Start(t))
	clients := d.recording("out/events.jsonl.zst").clients
	for turn, last := range map[string]string{"1": "0", "3": "1", "4": "3"} {
		c, before := clients["replay-"+turn], clients["replay-"+last]
		if think := c.Due - before.End; think < 0.0399 || think > 0.0401 || c.Sent < c.Due {
			t.Errorf("%+v does not follow %+v", c, before)
		}
	}
}

func TestAClosedLoopIsOneWorkloadOnAnyEngine(t *testing.T) {
	d := newDesk(t)
	const simulate = "simulate gen:system-prompt,requests=16,output=10 "
	d.run(0, simulate+"--max-concurrency 8 --max-num-seqs 2 -o slow.jsonl")
	d.run(0, simulate+"--max-concurrency 8 -o fast.jsonl")
	d.run(0, simulate+"--max-concurrency 4 -o fewer.jsonl")
	for other, differ := range map[string]bool{"slow.jsonl": false, "fewer.jsonl": true} {
		d.run(0, "report fast.jsonl "+other)
		d.contains(d.stdout.String(), "closed loop, 8 in flight")
		if strings.Contains(d.stdout.String(), "The workloads differ") != differ {
			t.Errorf("against %s:\n%s", other, &d.stdout)
		}
	}
}
