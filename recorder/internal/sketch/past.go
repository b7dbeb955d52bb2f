package sketch

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// Remembered returns the prompts that a later one could be found to be like by a sample that wanted accepts, oldest
// first. It leaves out the oldest where they would take more than about limit numbers to write. Adding them to an empty
// Index lets that go on from here.
func (x *Index) Remembered(wanted func(serial int64) bool, limit int) []Prompt {
	holders := map[*entry]bool{}
	for _, known := range []map[scoped]*entry{x.latest.newer, x.latest.older} {
		for key, e := range known {
			if !holders[e] && x.latest.get(key) == e && wanted(key.serial) {
				holders[e] = true
			}
		}
	}
	var prompts []Prompt
	for _, e := range slices.SortedFunc(maps.Keys(holders), func(a, b *entry) int { return cmp.Compare(b.number, a.number) }) {
		const overhead = 16 // for its keys, and its request
		limit -= overhead + len(e.samples) + len(e.ids)
		if limit < 0 {
			break
		}
		k := &event.Sketch{Width: e.width, Salt: e.salt, LoRA: e.lora}
		for _, s := range e.samples {
			k.At, k.Serials = append(k.At, int32(s.at)), k.Serials.Append(s.serial)
		}
		prompts = append(prompts, Prompt{ID: e.id, Len: e.length, Shared: e.length, IDs: e.ids, Sketch: k})
	}
	slices.Reverse(prompts)
	return prompts
}
