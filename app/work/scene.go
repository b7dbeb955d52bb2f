package work

import (
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

// SceneArgs names a built-in scene, and a choice of its control.
type SceneArgs struct {
	Name, Choice string
	Replica      int // whose recording to make, if the scene has several
}

// RunScene makes a recording by simulating a scene. Its bytes come as the Data of the replies.
var RunScene = Method[SceneArgs, Progress]{"scene"}

func (j *job) runScene(args SceneArgs) (Progress, error) {
	return j.load(args.Name, func(r *recording) error {
		s, err := scene.Find(args.Name)
		if err == nil {
			s, err = s.With(args.Choice)
		}
		if err == nil {
			s = s.Replicas()[args.Replica]
			err = j.begin(r, s.Header(), 0, true, nil)
		}
		if err != nil {
			return err
		}
		return s.Run(func(e *event.Event) error { return j.add(r, e) })
	})
}
