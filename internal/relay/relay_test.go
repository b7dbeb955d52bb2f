package relay

import (
	"errors"
	"slices"
	"testing"
)

func TestBatchesAreWorkedOnInOrder(t *testing.T) {
	for batches := 1; batches <= 4; batches++ {
		var got, want []int
		r := New(batches, func(b *[]int) error {
			got, *b = append(got, *b...), (*b)[:0]
			return nil
		})
		for i := range 1000 {
			*r.Batch(), want = append(*r.Batch(), i), append(want, i)
			if i%3 == 0 && r.Pass() != nil {
				t.Fatal("Pass failed")
			}
			if i%100 == 0 && (r.Drain() != nil || !slices.Equal(got, want)) {
				t.Fatalf("a ring of %d has done %v of %d", batches, got, i+1)
			}
		}
	}
}

func TestAnErrorComesOneRoundLaterAndStays(t *testing.T) {
	const batches, failing = 4, 5
	worked, broken := 0, errors.New("broken")
	r := New(batches, func(*int) error {
		if worked++; worked == failing {
			return broken
		}
		return nil
	})
	for pass := 1; pass <= 20; pass++ {
		if err := r.Pass(); errors.Is(err, broken) != (pass >= failing+batches-1) {
			t.Errorf("pass %d: %v", pass, err)
		}
	}
	if err := r.Drain(); !errors.Is(err, broken) || worked != failing {
		t.Errorf("%v after %d batches", err, worked)
	}
}
