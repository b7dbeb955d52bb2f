package paint

import (
	"math"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

// twentySends returns a playground, with settings as name=value, that is sent twenty prompts in quick succession.
func twentySends(t testing.TB, settings string) recording {
	values := map[string]string{}
	for setting := range strings.FieldsSeq(settings) {
		name, value, _ := strings.Cut(setting, "=")
		values[name] = value
	}
	var emit sim.Emit
	engine, err := scene.NewPlayground(values, func(e *event.Event) error { return emit(e) })
	check(t, err)
	return record(t, engine.Header, func(write sim.Emit) error {
		emit = write
		prompts := []string{"You are a helpful guide. What is a token?", "You are a helpful guide. Why cache a prefix?", "Write a short poem about memory.", "Hi"}
		for i := range 20 {
			if _, err := engine.Send(prompts[i%len(prompts)], 0.3*float64(i)); err != nil {
				return err
			}
		}
		return engine.RunUntil(math.Inf(1))
	})
}
