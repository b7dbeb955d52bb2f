package release

import (
	"math"
	"slices"
	"strings"
	"testing"
)

func TestNearest(t *testing.T) {
	for _, c := range []struct{ text, want, doubt string }{
		{"", "0.35.0", ""},
		{"latest", "0.35.0", ""},
		{"0.10", "0.10.2", ""},
		{"0.11", "0.11.2", ""},
		{"0.11.0", "0.11.0", ""},
		{" V0.20.1 ", "0.20.1", ""},
		{"0.19.0rc1", "0.19.0", ""},
		{"0.11.0+cu129", "0.11.0", ""},
		{"0.11.0-rocm7.0", "0.11.0", ""},
		{"0.14.1.post1+cpu", "0.14.1", ""},
		{"0.11.1rc2.dev45+g1a2b3c4.d20251020", "0.11.1", "development build"},
		{"0.19.2rc1.dev200+g1a2b3c4", "0.19.1", "development build"},
		{"0.19.7", "0.19.1", "patch release"},
		{"0.35.1", "0.35.0", "newer"},
		{"0.100", "0.35.0", "newer"},
		{"1.0.0", "0.35.0", "newer"},
		{"0.10.1.1", "0.10.2", "older"},
		{"0.9", "0.10.2", "older"},
		{"0.1.dev9876+g1a2b3c4", "0.35.0", "names no release"},
		{"dev", "0.35.0", "names no release"},
		{"0.19,0.20", "0.35.0", "names no release"},
		{"0.99999999999999999999", "0.35.0", "names no release"},
	} {
		got, doubt := Nearest(c.text)
		if got.String() != c.want || !strings.Contains(doubt, c.doubt) || (doubt == "") != (c.doubt == "") {
			t.Errorf("%q: got %s, %q; want %s, %q", c.text, got, doubt, c.want, c.doubt)
		}
	}
}

func TestEveryNameReadsBack(t *testing.T) {
	if !slices.IsSortedFunc(Known, Version.Compare) {
		t.Error("Known is out of order")
	}
	for _, v := range Known {
		if got, ok := Parse(v.Name()); !ok || got != v {
			t.Errorf("%s is named %s, which reads as %s", v, v.Name(), got)
		}
	}
}

func TestHas(t *testing.T) {
	if V(23, 0).Has("watermark") || !V(24, 0).Has("--watermark") || !Oldest.Has("--max-num-seqs") || Newest.Has("colour") {
		t.Error("a flag is in the wrong releases")
	}
}

func TestOnlyAReleaseThatMeasuresKeepsAMargin(t *testing.T) {
	for _, c := range []struct {
		v                  Version
		gpu                string
		utilization, wants float64
	}{
		{V(33, 0), "h100", 0.99, 79.2}, {V(34, 0), "h100", 1, 78.5}, {V(34, 0), "h100", 0.5, 40}, {V(34, 0), "mi300x", 1, 76.5},
	} {
		if got := 80 * c.v.UsableShare(c.utilization, c.gpu, 80); math.Abs(got-c.wants) > 1e-9 {
			t.Errorf("%+v: got %g GiB of 80", c, got)
		}
	}
}
