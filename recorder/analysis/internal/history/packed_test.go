package history

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

// anyTime returns a time in whole microseconds, or one of those that are not.
func anyTime(random *rand.Rand) float64 {
	odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), 1e300, -1e12, random.NormFloat64()}
	if random.IntN(4) == 0 {
		return odd[random.IntN(len(odd))]
	}
	return float64(random.Int64N(1e10)-1e6) / 1e6
}

// agreesWithSlice adds, changes and reads records at random in a Packed that keeps only two groups unpacked.
func agreesWithSlice[T any, P record[T]](t *testing.T, random *rand.Rand, anyRecord func() T) {
	t.Helper()
	packed := Packed[T, P]{unpacked: []*group[T]{nil, nil}}
	var plain []T
	check := func(i int32, got T) {
		t.Helper()
		if got, want := fmt.Sprint(got), fmt.Sprint(plain[i]); got != want { // unlike ==, this tells -0 from 0 and finds NaN equal
			t.Fatalf("%T %d is %s, want %s", plain[i], i, got, want)
		}
	}
	for range 12 * groupLen {
		v := anyRecord()
		if n := len(plain); n > 0 && random.IntN(4) == 0 {
			v = plain[n-1]
		}
		plain = append(plain, v)
		switch last, i := packed.Add(v), random.Int32N(packed.Len); random.IntN(8) {
		case 0:
			plain[i] = anyRecord()
			*packed.Edit(i) = plain[i]
		case 1:
			plain[last] = anyRecord()
			*packed.Last() = plain[last]
		case 2:
			check(i, packed.At(i))
		}
	}
	i := int32(groupLen - 3)
	for v := range packed.Between(i, packed.Len) {
		packed.At(random.Int32N(packed.Len)) // which must not disturb it
		check(i, *v)
		i++
	}
	if int(i) != len(plain) {
		t.Errorf("Between stopped at %d of %d", i, len(plain))
	}
}

func TestPackedRecordsLoseNothing(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	n := func() int32 { return int32(r.Uint32()) >> r.IntN(32) }
	// The literals name no fields, so that a new field does not compile until it is here, and then fails until it is packed.
	agreesWithSlice(t, r, func() Step {
		return Step{anyTime(r), anyTime(r), n(), n(), n(), Ref(n()), n(), n(), n(), n(), n(), n(), n(), Cause(n()), n() < 0}
	})
	agreesWithSlice(t, r, func() TokenGap { return TokenGap{n(), n(), float32(anyTime(r))} })
	agreesWithSlice(t, r, func() Aged { return Aged{anyTime(r), n(), uint32(n())} })
	agreesWithSlice(t, r, func() Note { return Note{anyTime(r), n(), Ref(n()), n(), NoteKind(n())} })
	agreesWithSlice(t, r, func() DraftSample { return DraftSample{anyTime(r), r.Int(), Drafts{r.Int(), -r.Int(), int(n())}} })
	agreesWithSlice(t, r, func() Entry { return Entry{anyTime(r), n(), Ref(n()), n(), n()} })
	agreesWithSlice(t, r, func() Eviction { return Eviction{span{n(), uint16(n()), uint16(n())}, n(), n(), n(), n() < 0} })
}

func TestSteadyStepsPackToASixth(t *testing.T) {
	var steps Packed[Step, *Step]
	for i := range int32(3 * fewestUnpacked) {
		start := float64(i) * 9400
		steps.Add(Step{Start: start / 1e6, End: (start + 9400 + float64(i%50)) / 1e6, Number: i, Tokens: 12, Running: 12, Used: i, Cached: 30000 - i, Seen: true})
	}
	if got, most := len(steps.packed[100]), groupLen*int(reflect.TypeFor[Step]().Size())/6; got == 0 || got > most {
		t.Errorf("a group takes %d bytes, want at most %d", got, most)
	}
	if got := steps.Search(func(s *Step) bool { return s.Start >= 47 }); got != 5000 {
		t.Errorf("the first step from 47 s is %d, want 5000", got)
	}
}
