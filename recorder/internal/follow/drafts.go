package follow

import (
	"iter"

	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/state"
)

// Drafts counts the tokens that a drafter proposed in some decodes, and those that the model accepted.
type Drafts struct{ Decodes, Drafted, Accepted int }

// Add counts more.
func (d *Drafts) Add(more Drafts) {
	d.Decodes, d.Drafted, d.Accepted = d.Decodes+more.Decodes, d.Drafted+more.Drafted, d.Accepted+more.Accepted
}

// Rate is vLLM's draft acceptance rate.
func (d Drafts) Rate() float64 { return figure.Ratio(float64(d.Accepted), float64(d.Drafted)) }

// EachDraft yields the handle and the drafts of each decode in the step that s has just completed. It leaves out a
// request's last, whose output was cut where the request ended, and the first after an admission, which has only padding.
func EachDraft(s *state.State) iter.Seq2[int, Drafts] {
	return func(yield func(int, Drafts) bool) {
		if s.Header.Settings.NumSpeculativeTokens == 0 {
			return
		}
		outputs := s.Done.Outputs // in the order of the grants
		for _, g := range s.Done.Grants {
			if len(outputs) == 0 || outputs[0].Req != g.Req {
				continue
			}
			d := Drafts{Decodes: 1, Drafted: g.Tokens - 1, Accepted: min(outputs[0].Tokens, g.Tokens) - 1}
			outputs = outputs[1:]
			if r := s.Request(g.Req); g.Decode && r != nil && g.End-g.Tokens != r.Cached+r.Loaded && !yield(g.Req, d) {
				return
			}
		}
	}
}
