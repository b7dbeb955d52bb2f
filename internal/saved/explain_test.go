package saved

import (
	"path/filepath"
	"testing"
	"time"

	"github.com/kvreel/kvreel/internal/trigger"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

func TestAWaitThatTheWindowLacksIsGivenWithNoCause(t *testing.T) {
	header := &event.Header{Version: event.Version, Source: event.Recorded}
	request := event.Request{Req: 1, ID: "frozen", PromptLen: 1}
	limits, _ := trigger.Parse([]string{"ttft=2s"}, time.Minute)
	machine := trigger.New(limits, time.Minute)
	if err := machine.Begin("window", header); err != nil {
		t.Fatal(err)
	}
	machine.Engine(0).Event(&event.Event{Payload: &event.Keyframe{Sync: true}})
	machine.Engine(0).Event(&event.Event{Time: 2, Payload: &request})
	machine.Engine(0).Heartbeat(20)
	due, _ := machine.Due(20, true)

	request.Unseen = true
	for want, waiting := range map[string][]event.RequestState{
		"ttft=2s was passed by frozen on the engine. It waited 18.0 s for a token, and the window lacks that time, so the cause is unknown.": nil,
		"ttft=2s was passed by frozen. It waited 18.0 s for a token, and the window lacks the start of that wait, so the cause is unknown: " +
			"a longer --keep would have held it.": {{Request: request}},
	} {
		d := &draft{path: filepath.Join(t.TempDir(), "draft"+extension), header: header, start: 10}
		err := writeRecording(d.path, header, d.start, func(w *store.Writer) error {
			return w.Write(&event.Event{Time: d.start, Payload: &event.Keyframe{Sync: true, Waiting: waiting}})
		})
		if err != nil {
			t.Fatal(err)
		}
		if got, err := explain([]*draft{d}, &due[0]); err != nil || got.summary != want {
			t.Errorf("got %+v, %v; want %s", got, err, want)
		}
	}
}
