package event

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"
)

func TestAppendNumberEqualsStrconv(t *testing.T) {
	for i := range int64(10_000) { // every value of each half
		for _, n := range []int64{i, -i, i * 1e4, i*1e4 + 9999 - i, 1e8 - 5000 + i} {
			if got := string(appendNumber([]byte("x"), n)); got != "x"+strconv.FormatInt(n, 10) {
				t.Fatalf("%d is written %q", n, got)
			}
		}
	}
}

// plainBlocks is Blocks.appendJSON without its quick way for lone blocks.
func plainBlocks(b Blocks) []byte {
	text := []byte("[")
	for len(b) > 0 {
		n := 1
		for n < len(b) && (b[1]-b[0] == 1 || b[1]-b[0] == -1) && b[n]-b[n-1] == b[1]-b[0] {
			n++
		}
		text, b = appendRange(text, int64(b[0]), int64(b[n-1])), b[n:]
	}
	return closeWith(text, ']')
}

func TestBlocksAreWrittenAsByThePlainWay(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 5000 {
		var b Blocks
		for range random.IntN(4) {
			base := int32(math.Pow10(random.IntN(10))) - 6 // at each change of length, and below 0
			for _, n := range walk(random) {
				b = append(b, base+n)
			}
		}
		if got, want := b.appendJSON(nil), plainBlocks(b); string(got) != string(want) {
			t.Fatalf("%v is written %s, not %s", b, got, want)
		}
	}
}
