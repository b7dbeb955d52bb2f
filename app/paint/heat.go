package paint

import (
	"math"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// Heat returns the levels for Pool.Heat: brightest for the newest blocks, or for those hit most.
func Heat(use *analysis.PoolUse, byAge bool) []uint8 {
	values := use.Reuse
	if byAge {
		values = use.Age
	}
	least, most := uint8(analysis.NoValue), uint8(1)
	for _, v := range values {
		if v != analysis.NoValue {
			least, most = min(least, v), max(most, v)
		}
	}
	var levels [256]uint8
	for v := range int(most) + 1 {
		share := math.Log1p(float64(v)) / math.Log1p(float64(most))
		if byAge { // its scale is logarithmic already
			share = float64(int(most)-v) / float64(max(int(most)-int(least), 1))
		}
		levels[v] = uint8(1 + 254*clamp(share, 0, 1))
	}
	heat := make([]uint8, len(values))
	for b, v := range values {
		heat[b] = levels[v]
	}
	return heat
}
