package workload

import (
	"errors"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/recorder/input"
)

func TestJunkAfterAUsableRow(t *testing.T) {
	for _, c := range []struct {
		usable, junk int
		refused      bool
	}{{1, 99_999, false}, {1, 100_000, true}, {1100, 100_000, false}} {
		text := "arrived_at,num_prefill_tokens,num_decode_tokens\n" + strings.Repeat("0,5,5\n", c.usable) + strings.Repeat("junk\n", c.junk)
		f, err := input.NewReader("t", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		w, err := Read(f, Options{})
		if c.refused && !errors.Is(err, input.ErrLimit) || !c.refused && (err != nil || w.SkippedRows() != c.junk) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
