package timing

import "github.com/kvreel/kvreel/recorder/internal/kvspec"

// Drafter is what proposes tokens in speculative decoding. No measurement stands behind its time or its memory.
type Drafter struct {
	Method string // vLLM's name
	Drafts int    // in each decode
}

// draftModelShare is the assumed size of a draft model, whose checkpoint is not read.
const draftModelShare = 0.1

// size returns the drafter as shares of the model's layers and of its head. N-gram lookup has neither.
func (d Drafter) size(m *Model) (layers, head float64) {
	switch d.Method {
	case "eagle", "eagle3", "mtp":
		return 1 / float64(m.Layers), 1
	case "draft_model":
		return draftModelShare, draftModelShare
	}
	return 0, 0
}

// Assumption says in words what the drafter is taken to be. It is empty if there is none.
func (d Drafter) Assumption() string {
	switch _, head := d.size(&Model{Layers: 1}); {
	case d.Drafts == 0:
		return ""
	case head == 0:
		return "free"
	case head == 1:
		return "one of the model's layers and its head, run once for each draft"
	}
	return "a tenth of the model, run once for each draft"
}

// memory returns the bytes of the drafter's weights, and its KV as a share of the model's.
func (d Drafter) memory(m *Model) (weights, kv float64) {
	s := m.Architecture()
	layers, head := d.size(m)
	if head < 1 {
		return float64(layers * float64(s.Total().Bytes)), layers
	}
	cached := 0
	for _, mixer := range s.Kinds() {
		if mixer.Kind != kvspec.Mamba {
			cached += mixer.Layers - mixer.Borrowers
		}
	}
	// It shares the model's embedding and head.
	return float64(layers * float64(s.Total().Bytes-s.Embedding.Bytes-s.Head.Bytes)), 1 / float64(cached)
}
