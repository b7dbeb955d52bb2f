package tap

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

const (
	hello = `{"kind":"hello","protocol":1,"instance":"a","header":{"null_block":0,` +
		`"settings":{"block_size":2,"num_blocks":4,"enable_prefix_caching":true},"groups":[{"kind":"full_attention","block_size":2}]}}` + "\n"
	emptyPool = `{"kind":"blocks","blocks":{"next":[-1,2,3,-1],"hashes":[null,null,null,null],"refs":[0,0,0,0]}}
{"kind":"snapshot","head":1}
`
)

func hashOf(n int) string {
	return `"` + base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%-16d", n)) + `"`
}

// serveOne returns the messages of a request that fills one block, which then has that hash, and finishes.
func serveOne(step, block, hash int) string {
	return fmt.Sprintf(`{"kind":"request","time":%[1]d,"counts":[3,0,1],"request":{"id":"r","prompt_len":2,"hashes":[%[3]s]}}
{"kind":"schedule","step":%[1]d,"time":%[1]d,"counts":[2,1,0],"counts_by_id":{"r":2},"ops":[{"op":"admit","id":"r"},{"op":"alloc","id":"r","blocks":[%[2]d]},{"op":"hash","id":"r","blocks":[%[2]d],"hashes":[%[3]s]}]}
{"kind":"complete","step":%[1]d,"time":%[1]d,"counts":[3,0,0],"ops":[{"op":"release","id":"r","blocks":[%[2]d],"whole":true},{"op":"finish","id":"r","status":"FINISHED_STOPPED"}]}
`, step, block, hashOf(hash))
}

// script is a connection that says some text, and notes what it is asked.
type script struct {
	net.Conn
	says  io.Reader
	asked strings.Builder
}

func (s *script) Read(p []byte) (int, error)       { return s.says.Read(p) }
func (s *script) Write(p []byte) (int, error)      { return s.asked.Write(p) }
func (s *script) Close() error                     { return nil }
func (s *script) SetReadDeadline(time.Time) error  { return nil }
func (s *script) SetWriteDeadline(time.Time) error { return nil }

// follow returns the events that the messages make, which a state must accept, and the recorder's requests.
func follow(t *testing.T, generation int, messages string) (events []*event.Event, asked string) {
	t.Helper()
	fake := &script{says: strings.NewReader(hello + messages)}
	events = followScript(t, generation, fake)
	return events, fake.asked.String()
}

func followScript(t *testing.T, generation int, fake *script) (events []*event.Event) {
	t.Helper()
	conn := newConn(fake)
	if err := conn.greet(false); err != nil {
		t.Fatal(err)
	}
	fake.asked.Reset()
	folded, err := state.New(conn.Header)
	if err != nil {
		t.Fatal(err)
	}
	stream, err := NewStream(conn.Header, conn.Attached, func(e *event.Event) error {
		events = append(events, e)
		_, err := e.AppendLine(nil)
		return errors.Join(err, folded.Apply(e))
	})
	if err != nil {
		t.Fatal(err)
	}
	stream.ids.smallest = generation
	if err := stream.Follow(t.Context(), conn); err != nil {
		t.Fatal(err)
	}
	return events
}

func types(events []*event.Event) string {
	var names []string
	for _, e := range events {
		names = append(names, e.Payload.Type())
	}
	return strings.Join(names, " ")
}

func TestLosingTrackIsAGapAndNoGuess(t *testing.T) {
	for name, bad := range map[string]string{
		"counts differ":   `{"kind":"change","counts":[2,0,0]}`,
		"unknown block":   `{"kind":"change","counts":[3,0,0],"ops":[{"op":"alloc","blocks":[9]}]}`,
		"unknown request": `{"kind":"schedule","step":1,"counts":[3,0,0],"counts_by_id":{"x":2}}`,
		"unknown step":    `{"kind":"complete","step":7,"counts":[3,0,0]}`,
		"unknown grower":  `{"kind":"schedule","step":1,"counts":[3,0,0],"grown":["x"],"gained":[[[1]]]}`,
		"nothing gained":  `{"kind":"schedule","step":1,"counts":[3,0,0],"grown":["x"],"gained":[[]]}`,
		"unknown tuple":   `{"kind":"change","counts":[3,0,0],"ops":[[9,"",0]]}`,
		"short tuple":     `{"kind":"change","counts":[3,0,0],"ops":[[0,"",0]]}`,
		"spare grants":    `{"kind":"schedule","step":1,"counts":[3,0,0],"grants":[2]}`,
		"not JSON":        `{"kind":`,
	} {
		events, asked := follow(t, 100, emptyPool+bad+"\n"+serveOne(1, 1, 1)+emptyPool+serveOne(2, 1, 1))
		if got := types(events); got != "keyframe gap keyframe request schedule complete" || asked != "s" {
			t.Errorf("%s: got %s, and the recorder asked %q", name, got, asked)
		}
	}
}

// timeouts fails that many reads as a deadline does.
type timeouts int

func (n *timeouts) Read([]byte) (int, error) {
	if *n--; *n < 0 {
		return 0, io.EOF
	}
	return 0, os.ErrDeadlineExceeded
}

func TestSilenceIsNamedAndTheRecordersOwnStopIsNone(t *testing.T) {
	after := func(n timeouts) []*event.Event {
		return followScript(t, 100, &script{says: io.MultiReader(strings.NewReader(hello+emptyPool), &n, strings.NewReader(serveOne(1, 1, 1)))})
	}
	if got := types(after(1)); got != "keyframe request schedule complete" {
		t.Errorf("lines that waited past the deadline made: %s", got)
	}
	events := after(2)
	if got := types(events); got != "keyframe gap" || !strings.Contains(events[1].Payload.(*event.Gap).Reason, "silent for 30 s") {
		t.Errorf("silence made %s: %+v", got, events[len(events)-1].Payload)
	}
}

func TestASurplusIsCountedInWholeSteps(t *testing.T) {
	// The second step gives tokens 2 to 4, and the third gives token 5.
	const steps = `{"kind":"request","counts":[3,0,1],"request":{"id":"r","prompt_len":1}}
{"kind":"schedule","step":1,"counts":[3,1,0],"ops":[{"op":"admit","id":"r"}]}
{"kind":"complete","step":1,"counts":[3,1,0]}
{"kind":"schedule","step":2,"counts":[3,1,0],"counts_by_id":{"r":3}}
{"kind":"complete","step":2,"counts":[3,1,0],"counts_by_id":{"r":3}}
{"kind":"schedule","step":3,"counts":[3,1,0]}
{"kind":"complete","step":3,"counts":[3,1,0]}
{"kind":"change","counts":[3,0,0],"ops":[{"op":"finish","id":"r","status":"FINISHED_STOPPED","tokens":%d}]}
`
	for stopAt, want := range map[int]int{0: 0, 1: 4, 2: 1, 3: 1, 4: 1, 5: 0} {
		events, _ := follow(t, 100, emptyPool+fmt.Sprintf(steps, stopAt))
		if op := events[len(events)-1].Payload.(*event.Change).Ops[0]; op.Reason != event.FinishStop || op.Tokens != want {
			t.Errorf("with a stop string in token %d: got %+v, want a surplus of %d", stopAt, op, want)
		}
	}
}

func TestAttachingDuringAPause(t *testing.T) {
	for name, want := range map[string]event.Pause{"PAUSED_ALL": event.PauseAll, "PAUSED_NEW": event.PauseNew, "UNPAUSED": "", "": ""} {
		events, _ := follow(t, 100, strings.Replace(emptyPool, `"head"`, `"pause":"`+name+`","head"`, 1))
		if got := events[0].Payload.(*event.Keyframe).Paused; got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}

func TestALineCutShortIsNoGap(t *testing.T) {
	if events, _ := follow(t, 100, emptyPool+`{"kind":"sched`); types(events) != "keyframe" {
		t.Errorf("got %s", types(events))
	}
}

func TestIdentitiesAreBounded(t *testing.T) {
	// Block 1 keeps hash 1000 throughout, while thirty others pass through blocks 2 and 3. Then 1000 and 2 return.
	messages := emptyPool + serveOne(1, 1, 1000)
	for step := 2; step < 32; step++ {
		messages += serveOne(step, 2+step%2, step)
	}
	events, _ := follow(t, 4, messages+serveOne(32, 2, 1000)+serveOne(33, 3, 2)+serveOne(34, 2, 31))
	var ids []int64
	forgotten := 0
	for _, e := range events {
		switch p := e.Payload.(type) {
		case *event.Request:
			ids = append(ids, p.IDs.At(0))
		case *event.Forget:
			// Identity n was last used at time n, and they go in that order.
			if forgotten += p.Count; float64(forgotten+1) > p.IdleSince {
				t.Errorf("at %v: %+v makes %d forgotten", e.Time, p, forgotten)
			}
		}
	}
	if got := fmt.Sprint(ids[30:]); got != "[31 1 32 31]" || forgotten < 32-12 {
		t.Errorf("the last identities are %s, and %d were forgotten", got, forgotten)
	}
}

func TestDialNamesWhatAnswers(t *testing.T) {
	for reply, want := range map[string]string{
		"HTTP/1.1 400 Bad Request\r\n":                            "not vLLM's HTTP port",
		`{"kind":"hello","protocol":2,"header":5}` + "\n":         "another version of kvreel",
		`{"kind":"hello","protocol":1,"text":"lacks x"}` + "\n":   "lacks x",
		`{"kind":"busy"}` + "\n":                                  "another recorder",
		strings.Replace(hello, `blocks":4`, `blocks":9999999`, 1): "cannot be recorded",
	} {
		fake := &script{says: strings.NewReader(reply)}
		err := newConn(fake).greet(false)
		if _, final := errors.AsType[UnfitError](err); err == nil || !strings.Contains(err.Error(), want) || final == errors.Is(err, ErrBusy) {
			t.Errorf("%q: got %v, want %q", reply, err, want)
		}
	}
}

func TestInstallWritesEveryModule(t *testing.T) {
	dir := t.TempDir()
	if err := Install(dir); err != nil {
		t.Fatal(err)
	}
	sources, err := filepath.Glob("plugin/*/*[^_]")
	if err != nil || len(sources) == 0 {
		t.Fatal(sources, err)
	}
	for _, source := range sources {
		if _, err := os.Stat(filepath.Join(dir, strings.TrimPrefix(source, "plugin"))); err != nil {
			t.Error(err)
		}
	}
}

// FuzzStream holds that whatever a tap says, the events can be written and folded.
func FuzzStream(f *testing.F) {
	f.Add(serveOne(1, 1, 1) + serveOne(2, 2, 1))
	f.Add(`{"kind":"request","counts":[3,0,1],"request":{"id":"r","prompt_len":2,"status":"WAITING_FOR_FSM"}}
{"kind":"schedule","step":1,"counts":[1,0,1],"front":["r"],"statuses":[["r","WAITING"]],"stop":{"reason":"x"},"ops":[{"op":"load","id":"r"},{"op":"alloc","blocks":[1,2]},{"op":"tables","id":"r","tables":[[0,1]]},{"op":"insert","blocks":[3],"at":-1}]}
{"kind":"complete","step":1,"counts":[2,0,1],"computed":[],"texts":[["r","a"]],"ops":[{"op":"release","id":"r","blocks":[1],"refs":[0],"front":[1]},{"op":"hold","id":"r"}]}
{"kind":"gap","text":"x"}
{"kind":"blocks","blocks":{"next":[-1,-1,3,-1],"hashes":[null,null,null,null],"refs":[0,2,0,0]}}
{"kind":"running","request":{"id":"r","status":"RUNNING","computed":2,"tables":[[1]]}}
{"kind":"snapshot","head":2,"step":5,"steps":[{"step":5,"grants":{"r":1}}]}
{"kind":"clock","time":1,"wall":2}
`)
	f.Fuzz(func(t *testing.T, messages string) { follow(t, 2, emptyPool+messages) })
}
