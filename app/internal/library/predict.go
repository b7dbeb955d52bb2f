package library

import (
	"maps"

	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/work"
)

// Prediction is what the worker has said of some changed settings.
type Prediction struct {
	work.Prediction
	Ended bool
	Err   error
}

// PredictionOf returns that of some settings, as view.View.Try has them. It is empty until it has begun.
func (r *Recording) PredictionOf(try string) Prediction { return r.predictions[try] }

// Predicting reports whether a prediction is under way.
func (r *Recording) Predicting() bool {
	for _, p := range r.predictions {
		if !p.Ended {
			return true
		}
	}
	return false
}

// ForgetFailedPredictions lets them be tried again.
func (r *Recording) ForgetFailedPredictions() {
	maps.DeleteFunc(r.predictions, func(_ string, p Prediction) bool { return p.Err != nil })
}

// Predict starts to simulate some settings, unless that has begun, or the recording is still being read. One runs at a
// time, since each holds a whole analysis in memory, so call it again after any change.
func (l *Library) Predict(r *Recording, try string) {
	if try != "" {
		l.Start(r) // which a whole run may yet need
	}
	if _, begun := r.predictions[try]; begun || try == "" || !r.Done || r.Predicting() {
		return
	}
	if r.predictions == nil {
		r.predictions = map[string]Prediction{}
	}
	r.predictions[try] = Prediction{}
	Call(l, work.Predict, slide.Settings(try), []*Recording{r}, func(reply Reply[work.Prediction]) {
		p := Prediction{Ended: reply.Done, Err: reply.Err}
		if reply.Result != nil {
			p.Prediction = *reply.Result
		}
		r.predictions[try] = p
	})
}
