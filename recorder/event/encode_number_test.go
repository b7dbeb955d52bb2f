package event

import (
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
