package tap

import (
	"crypto/rand"
	"encoding/binary"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// rawSketch is what the plugin's sketch.py makes of a prompt. Its fingerprints are keyed, and never reach a file.
type rawSketch struct {
	// Windows holds two little-endian 64-bit numbers for each 16 tokens: the fingerprint of those tokens, and the lowest
	// fingerprint of any 16 that start among them. The last four bits of each are how far into the window they start.
	Windows  []byte `json:"windows"`
	Salt     hash   `json:"salt"`
	LoRA     hash   `json:"lora"`
	LoRAName string `json:"lora_name"`
}

// fingerprintKey goes to every tap that this process attaches to, and is never written. So a salt has one fingerprint
// on all the engines of a run, and after an engine's restart. An older tap has a key of its own.
var fingerprintKey = rand.Text()

const (
	windowTokens = sketch.MinWidth
	windowBytes  = 16
)

// sketchOf returns the sketch of a prompt whose identities above known are new. An older plugin sends none.
func (s *Stream) sketchOf(raw *rawRequest, ids event.IDs, known int64) *event.Sketch {
	if raw.Sketch == nil {
		return nil
	}
	shared := 0
	for _, id := range ids.All() {
		if id > known {
			break
		}
		shared += s.state.Header.Settings.BlockSize
	}
	windows := raw.Sketch.Windows
	candidates := make([]sketch.Candidate, 0, 2*len(windows)/windowBytes)
	for at := 0; len(windows) >= windowBytes; at, windows = at+windowTokens, windows[windowBytes:] {
		fixed, lowest := binary.LittleEndian.Uint64(windows), binary.LittleEndian.Uint64(windows[8:])
		candidates = append(candidates,
			sketch.Candidate{At: at, Fingerprint: fixed / windowTokens, Fixed: true},
			sketch.Candidate{At: at + int(lowest%windowTokens), Fingerprint: lowest / windowTokens})
	}
	k := s.sampler.Sketch(candidates, windowTokens, shared)
	k.Salt, k.LoRA = s.ids.scopes.Number(uint64(raw.Sketch.Salt), uint64(raw.Sketch.LoRA))
	k.LoRAName = raw.Sketch.LoRAName
	return k
}
