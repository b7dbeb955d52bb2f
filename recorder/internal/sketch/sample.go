// Package sketch samples the content of prompts, and finds from the samples which prompts are alike.
//
// A prompt is cut into windows, and of each the sample with the lowest fingerprint is kept. That choice depends on the
// content, so two prompts keep mostly the same samples of a text even where it has moved by some tokens.
package sketch

import (
	"math/bits"
	"sync"

	"github.com/kvreel/kvreel/recorder/event"
)

// MinWidth is the fewest tokens in a sample: enough that unrelated texts rarely have one in common.
const MinWidth = 16

const (
	// For denseTokens from a prompt's start, and from where it leaves all earlier prompts, a window is one sample wide.
	// The width of windows then doubles along with the distance, until about maxWindows would cover the prompt.
	denseTokens = 128
	maxWindows  = 16
)

// Candidate is a stretch of a prompt that may be kept as a sample.
type Candidate struct {
	At          int
	Fingerprint uint64 // equal for equal tokens, and otherwise as if random
	// Fixed is set if it was taken for its place and not for its content. It is kept only where samples are dense, to
	// show exactly where two prompts that have not shifted are alike again.
	Fixed bool
}

// Sampler makes the sketches of one recording. Its zero value is ready to use, and its memory is bounded.
type Sampler struct {
	content serials
	kept    []Candidate
}

// Sketch chooses among a prompt's candidates, which are width tokens each and in rising order of place. The prompt's
// first shared tokens are those of some earlier prompt.
func (s *Sampler) Sketch(candidates []Candidate, width, shared int) *event.Sketch {
	s.kept = choose(s.kept[:0], candidates, width, shared)
	k := &event.Sketch{Width: width, At: make([]int32, len(s.kept))}
	for i, c := range s.kept {
		k.At[i], k.Serials = int32(c.At), k.Serials.Append(s.content.of(c.Fingerprint))
	}
	return k
}

// Scopes numbers cache salts and adapters, which keep equal prompts apart. A number is never given twice, and memory is
// bounded. The zero value is ready to use, and any goroutine may use it.
type Scopes struct {
	mu              sync.Mutex
	salts, adapters serials
}

// Number returns the serial numbers for the fingerprints of a salt and an adapter. Zero is none, and stays zero.
func (s *Scopes) Number(salt, adapter uint64) (saltSerial, adapterSerial int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return int(s.salts.ofAny(salt)), int(s.adapters.ofAny(adapter))
}

func choose(kept, candidates []Candidate, width, shared int) []Candidate {
	if len(candidates) == 0 {
		return kept
	}
	last := candidates[len(candidates)-1].At / width // always kept, to show that prompts are alike to their ends
	widest := 1 << bits.Len(uint(last/maxWindows))   // in samples, like the other sizes here
	dense, parting := max(denseTokens/width, 2), shared/width
	for len(candidates) > 0 && len(kept) < event.MaxSamples {
		unit := candidates[0].At / width
		distance := unit
		if unit >= parting {
			distance -= parting
		}
		isDense := distance < dense || unit == last
		end := unit + 1
		if !isDense {
			// A window ends at a multiple of its size, so that another prompt's smaller windows nest in it.
			size := min(1<<(bits.Len(uint(distance))-2), widest)
			end = min((unit/size+1)*size, last)
			if unit < parting {
				end = min(end, parting)
			}
		}
		count := 1
		for count < len(candidates) && candidates[count].At < end*width {
			count++
		}
		kept, candidates = keepLowest(kept, candidates[:count], isDense), candidates[count:]
	}
	return kept[:min(len(kept), event.MaxSamples)]
}

// keepLowest appends the window's candidate with the lowest fingerprint and, if asked, its fixed ones.
func keepLowest(kept, window []Candidate, fixed bool) []Candidate {
	lowest := -1
	for i, c := range window {
		if !c.Fixed && (lowest < 0 || c.Fingerprint < window[lowest].Fingerprint) {
			lowest = i
		}
	}
	for i, c := range window {
		repeats := len(kept) > 0 && kept[len(kept)-1].At == c.At
		if (i == lowest || fixed && c.Fixed) && !repeats {
			kept = append(kept, c)
		}
	}
	return kept
}

// generation is how many keys a table takes before it drops those that the generation before did not pass on.
// At some 30 new samples to a prompt, content is remembered for at least 4,000 prompts after its last use.
const generation = 1 << 17

// recent is a map that forgets the keys that have gone unused for a generation.
type recent[K, V comparable] struct{ newer, older map[K]V }

// get returns the key's value, or the zero value. It does not count as a use.
func (t *recent[K, V]) get(key K) V {
	if v, ok := t.newer[key]; ok {
		return v
	}
	return t.older[key]
}

func (t *recent[K, V]) set(key K, v V) {
	if len(t.newer) >= generation {
		clear(t.older)
		t.newer, t.older = t.older, t.newer
	}
	if t.newer == nil {
		t.newer = map[K]V{}
	}
	t.newer[key] = v
}

// serials numbers fingerprints as it first sees them. One that it has forgotten gets a new number.
type serials struct {
	known recent[uint64, int64]
	last  int64
}

func (t *serials) of(fingerprint uint64) int64 {
	n := t.known.get(fingerprint)
	if n == 0 {
		t.last++
		n = t.last
	}
	t.known.set(fingerprint, n)
	return n
}

func (t *serials) ofAny(fingerprint uint64) int64 {
	if fingerprint == 0 {
		return 0
	}
	return t.of(fingerprint)
}
