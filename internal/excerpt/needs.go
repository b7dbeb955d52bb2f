package excerpt

import (
	"errors"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

// Needs is what the prompts of a range, in one file or in all those of a run, need of the past.
type Needs struct {
	ranks               []int
	identities, samples numberSet
}

func newNeeds() *Needs { return &Needs{identities: numberSet{}, samples: numberSet{}} }

var errRangeOver = errors.New("the range is over")

// Scan reads the files of a run, or a single one, and returns what their prompts between two times need. The files may
// grow or be replaced before they are cut: an excerpt says that it has forgotten when it meets a prompt that Scan did not.
func Scan(paths []string, from, to float64) (*Needs, error) {
	n := newNeeds()
	for _, path := range paths {
		r, err := store.Open(path)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(n.add(r, from, to), r.Close()); err != nil {
			return nil, err
		}
	}
	return n, nil
}

func (n *Needs) add(r *store.Reader, from, to float64) error {
	if !slices.Contains(n.ranks, r.Header.Rank) {
		n.ranks = append(n.ranks, r.Header.Rank)
	}
	cut, err := store.NewCut(r.Header, from, to, func(e *event.Event) error {
		for _, request := range awaiting(e) {
			n.identities.add(request.IDs)
			if request.Sketch != nil {
				n.samples.add(request.Sketch.Serials)
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = r.Each(func(e *event.Event) error {
		err := cut.Write(e)
		if err == nil && e.Time > to && !e.IsAnnotation() {
			return errRangeOver
		}
		return err
	})
	if errors.Is(err, errRangeOver) {
		return nil
	}
	return err
}

// awaiting returns the requests that an event brings, and whose first admission may be yet to come.
func awaiting(e *event.Event) (requests []*event.Request) {
	switch p := e.Payload.(type) {
	case *event.Request:
		return []*event.Request{p}
	case *event.Keyframe:
		for i := range p.Waiting {
			if r := &p.Waiting[i]; r.Admissions == 0 {
				requests = append(requests, &r.Request)
			}
		}
	}
	return requests
}

// covers reports whether the needs include those of every prompt that an event brings.
func (n *Needs) covers(e *event.Event) bool {
	for _, request := range awaiting(e) {
		for _, identity := range request.IDs.All() {
			if !n.identities.has(identity) {
				return false
			}
		}
	}
	return true
}

// numberSet is a set of numbers that mostly come in runs, as words of 64 bits.
type numberSet map[uint64]uint64

func (s numberSet) add(numbers event.IDs) {
	for _, n := range numbers.All() {
		s[uint64(n)/64] |= 1 << (uint64(n) % 64)
	}
}

func (s numberSet) has(n int64) bool { return s[uint64(n)/64]>>(uint64(n)%64)&1 != 0 }
