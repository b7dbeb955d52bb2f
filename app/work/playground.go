package work

import (
	"math"
	"strconv"

	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

// RunPlayground makes a recording by simulating the playground's prompts. Its bytes come as the Data of the replies.
var RunPlayground = Method[story.Script, Progress]{"playground"}

func (j *job) runPlayground(s story.Script) (Progress, error) {
	return j.load("playground", func(r *recording) error {
		emit := func(e *event.Event) error { return j.add(r, e) }
		engine, err := scene.NewPlayground(map[string]string{"num_blocks": strconv.Itoa(s.Blocks + 1)}, emit)
		if err != nil {
			return err
		}
		if err := j.begin(r, engine.Header, 0, true, nil); err != nil {
			return err
		}
		if err := emit(&event.Event{Payload: &event.Change{}}); err != nil { // so that it starts at 0 whenever the first prompt comes
			return err
		}
		for _, sent := range s.Sent {
			if _, err := engine.Send(sent.Prompt, sent.At); err != nil {
				return err
			}
		}
		return engine.RunUntil(math.Inf(1))
	})
}
