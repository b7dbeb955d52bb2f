package tap

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"sync"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
)

// rawHashing is what the plugin's hashing.py says of the engine's block hashes.
type rawHashing struct {
	Algorithm  string `json:"algorithm"`
	RandomSeed bool   `json:"random_seed"`
	Probe      string `json:"probe"` // the hash of a fixed block, which never reaches a file; none with a random seed
}

// scheme is equal for two engines that give equal contents equal hashes.
type scheme struct {
	rawHashing
	instance  string // set if no other engine can have the seed
	version   string // the probe has no salt, adapter or image, which releases hash in different ways
	lookahead string
}

// Run is what the streams of several engines share, so that an identity means the same in all their files.
// Its zero value is not usable. Any goroutine may call its methods.
type Run struct {
	ids  *numbering
	seed maphash.Seed

	mu      sync.Mutex
	schemes map[scheme]int // an engine with a random seed adds one, of about 200 bytes, at each restart
	models  map[string]int
}

// NewRun returns a Run that has no engines yet.
func NewRun() *Run {
	return &Run{ids: newNumbering(), seed: maphash.MakeSeed(), schemes: map[scheme]int{}, models: map[string]int{}}
}

// Replica returns what the tap says of how its engine stands in the run. The name and the restart are the caller's to add.
func (r *Run) Replica(c *Conn) *event.Replica {
	r.mu.Lock()
	defer r.mu.Unlock()
	replica := &event.Replica{Clock: c.clock, SharedSerials: c.hello.TakesKey}
	if c.hello.Serves != "" {
		replica.Serves = serial(r.models, c.hello.Serves)
	}
	if raw := c.hello.Hashing; raw != nil {
		s := scheme{*raw, "", c.Header.EngineVersion, fmt.Sprint(c.Header.Settings.Other["num_hash_lookahead_tokens"])}
		if raw.RandomSeed {
			s.instance = c.hello.Instance
		}
		replica.Hashing = event.Hashing{Scheme: serial(r.schemes, s), Algorithm: raw.Algorithm, RandomSeed: raw.RandomSeed}
	}
	return replica
}

func serial[K comparable](numbers map[K]int, key K) int {
	if numbers[key] == 0 {
		numbers[key] = len(numbers) + 1
	}
	return numbers[key]
}

// NewStream returns a Stream for a file of the run that has c's header. Close it when that file is finished.
func (r *Run) NewStream(c *Conn, epoch time.Time, write func(*event.Event) error) (*Stream, error) {
	model := maphash.String(r.seed, cmp.Or(c.hello.Serves, c.Header.Model))
	return newStream(c.Header, epoch, write, r.ids, hash(model))
}
