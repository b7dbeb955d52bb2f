package workload

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
)

// Replica is one engine of a recorded run.
type Replica struct {
	Name string
	// Header is that of the engine's file, or of the one with the most requests if it restarted with other settings.
	Header *event.Header
	// Config is that file's settings, in the form of Workload.Config.
	Config json.RawMessage
}

// ErrUnsupported matches the error for an engine or a run that has a feature which is not simulated.
var ErrUnsupported = errors.New("is not simulated")

// Refusal returns why the run that w was read from cannot be simulated, or nil. Rerouted says that its requests are to
// take other routes than the recorded ones.
func (w *Workload) Refusal(rerouted bool) error {
	for _, r := range w.Replicas {
		first := w.Replicas[0]
		if r.Header == nil || first.Header == nil {
			continue
		}
		if apart := fleet.WhyApart(first.Header, r.Header); rerouted && apart != nil {
			return fmt.Errorf("other routing of this run %w: %s %s", ErrUnsupported, apart.Why, apart.Mend)
		}
	}
	return nil
}
