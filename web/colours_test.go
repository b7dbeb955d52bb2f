package web

import (
	"math"
	"os"
	"regexp"
	"strconv"
	"testing"
)

type colourMatrix [3][3]float64

func (m *colourMatrix) times(c [3]float64) (product [3]float64) {
	for i, row := range m {
		product[i] = min(1, max(0, row[0]*c[0]+row[1]*c[1]+row[2]*c[2]))
	}
	return product
}

// sights turn linear RGB into what a reader sees, by the model of Machado, Oliveira and Fernandes (2009).
var sights = map[string]*colourMatrix{
	"full colour vision": {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
	"protanopia":         {{0.152, 1.053, -0.205}, {0.115, 0.786, 0.099}, {-0.004, -0.048, 1.052}},
	"deuteranopia":       {{0.367, 0.861, -0.228}, {0.280, 0.673, 0.047}, {-0.012, 0.043, 0.969}},
	"tritanopia":         {{1.256, -0.077, -0.179}, {-0.078, 0.931, 0.148}, {0.005, 0.691, 0.304}},
}

// cielab returns how a colour, given as rrggbb, looks.
func cielab(hex string, sight *colourMatrix) (l, a, b float64) {
	var linear [3]float64
	for i := range linear {
		n, _ := strconv.ParseUint(hex[2*i:2*i+2], 16, 8) // the pattern that found it allows only digits
		linear[i] = math.Pow((float64(n)/255+0.055)/1.055, 2.4)
	}
	toXYZ := colourMatrix{{0.434, 0.376, 0.190}, {0.213, 0.715, 0.072}, {0.018, 0.109, 0.873}} // with white at 1, 1, 1
	xyz := toXYZ.times(sight.times(linear))
	x, y, z := math.Cbrt(xyz[0]), math.Cbrt(xyz[1]), math.Cbrt(xyz[2])
	return 116*y - 16, 500 * (x - y), 200 * (y - z)
}

func TestCausesCanBeToldApart(t *testing.T) {
	const leastDistance = 15 // in CIELAB, where about 2 is just noticeable
	var sheets []byte
	for _, name := range []string{"assets/1-base.css", "assets/1-causes.css"} {
		sheet, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		sheets = append(sheets, sheet...)
	}
	names := []string{"behind", "no-blocks", "budget", "seat", "other-limit", "waiting", "prefill", "used", "preempted", "panel"}
	for place, theme := range []string{"dark", "light"} { // the order in which the sheets define a colour
		colour := func(name string) string {
			return string(regexp.MustCompile("--"+name+`: #([0-9a-f]{6})`).FindAllSubmatch(sheets, -1)[place][1])
		}
		for reader, sight := range sights {
			for i, one := range names {
				for _, other := range names[:i] {
					l1, a1, b1 := cielab(colour(one), sight)
					l2, a2, b2 := cielab(colour(other), sight)
					if distance := math.Hypot(l1-l2, math.Hypot(a1-a2, b1-b2)); distance < leastDistance {
						t.Errorf("%s theme, %s: %s and %s are %.0f apart", theme, reader, one, other, distance)
					}
				}
			}
		}
	}
}
