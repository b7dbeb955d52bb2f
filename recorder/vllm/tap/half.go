package tap

import (
	"hash/maphash"

	"github.com/kvreel/kvreel/recorder/event"
)

// rawHalf is what the plugin's half.py reads from a request's kv_transfer_params.
type rawHalf struct {
	Decode bool     `json:"decode"`
	IDs    []string `json:"ids"`
}

// halfSeed is shared by all the engines that this process records, and is never written. So their keys match, and
// nobody can test a guess at an id against a redacted file. vllm-router's ids contain the engines' addresses.
var halfSeed = maphash.MakeSeed()

// half returns nil for a request that is whole.
func (raw *rawHalf) half() *event.Half {
	if raw == nil {
		return nil
	}
	h := &event.Half{Decode: raw.Decode}
	for _, id := range raw.IDs[:min(len(raw.IDs), 2)] {
		h.Keys = append(h.Keys, int(maphash.String(halfSeed, id)>>11)) // 53 bits, which every JSON reader keeps exactly
	}
	return h
}

// endTransfers unblocks the decode halves whose KV has arrived, so that a wait for a seat after that is not taken for
// the transfer. Other loads stay blocked until the scheduler looks at them, as they do in the simulator.
func (s *Stream) endTransfers(received []string) error {
	for _, id := range received {
		if r := s.live[id]; r != nil && r.Half != nil && r.Half.Decode && r.Blocked == event.BlockedRemoteKV {
			if err := s.setStatus(r, "WAITING"); err != nil {
				return err
			}
		}
	}
	return nil
}
