package webm

import (
	"bytes"
	"math"
	"testing"
)

// The inverse here is BT.601's, from its definition.
func TestColoursSurviveTheConversion(t *testing.T) {
	for n := range 18 * 18 * 18 {
		want := [3]float64{float64(n % 18 * 15), float64(n / 18 % 18 * 15), float64(n / 324 * 15)}
		// A white square comes first, so that the shortcut for like squares is taken and not taken.
		row := append(bytes.Repeat([]byte{255}, 8), bytes.Repeat([]byte{byte(want[0]), byte(want[1]), byte(want[2]), 255}, 4)...)
		planes := make([]byte, 18)
		ToI420(planes, bytes.Repeat(row, 2), 6)
		y, cb, cr := (float64(planes[11])-16)*255/219, (float64(planes[14])-128)*255/224, (float64(planes[17])-128)*255/224
		r, b := y+1.402*cr, y+1.772*cb
		for i, got := range []float64{r, (y - 0.299*r - 0.114*b) / 0.587, b} {
			if math.Abs(got-want[i]) > 1.6 || planes[0] != 235 {
				t.Fatalf("%v becomes %v, whose channel %d decodes as %.1f", want, planes, i, got)
			}
		}
	}
}
