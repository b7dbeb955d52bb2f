package store

import "testing"

func TestFirstDifferenceAtEveryPlace(t *testing.T) {
	for at := range 40 {
		a, b := make([]int32, 40), make([]int32, 35)
		a[at] = 1
		for from := range len(b) + 1 {
			want := from
			for want < len(b) && a[want] == b[want] {
				want++
			}
			if got := firstDifference(a, b, from); got != want {
				t.Fatalf("with a difference at %d, a search from %d ends at %d", at, from, got)
			}
		}
	}
}
