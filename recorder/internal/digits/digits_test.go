package digits

import (
	"math"
	"testing"
)

func TestGroup(t *testing.T) {
	for text, want := range map[string]string{"0": "0", "999": "999", "-100": "-100", "-1000": "-1,000", "1234567": "1,234,567"} {
		if got := Group(text); got != want {
			t.Errorf("Group(%s) = %s", text, got)
		}
	}
}

func TestEachKindOfNumber(t *testing.T) {
	nan := math.NaN()
	for _, c := range [][2]string{
		{Plural(1, "step"), "1 step"}, {Plural(0, "step"), "0 steps"}, {Plural(int64(1)<<40, "byte"), "1,099,511,627,776 bytes"},
		{Amount(3), "3"}, {Amount(2.345), "2.35"}, {Amount(1234.5), "1,235"}, {Rate(99.96), "100/s"}, {Rate(2053.4), "2,053/s"},
		{Seconds(600), "600 s"}, {Plain(0.1 + 0.2), "0.3"}, {Plain(-1e-12), "0"}, {Plain(1000), "1000"}, {Plain(nan), ""},
		{Amount(nan), unknown}, {Rate(math.Inf(1)), unknown}, {Seconds(nan), unknown}, {Percent(nan), unknown},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
