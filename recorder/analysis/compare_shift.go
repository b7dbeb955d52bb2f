package analysis

import (
	"cmp"
	"fmt"
	"math"

	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Shift is one figure of both recordings.
type Shift struct {
	Key   string `json:"key"`
	Label string `json:"label"`
	Unit  string `json:"unit"`
	A     Number `json:"a"`
	B     Number `json:"b"`
	Text  string `json:"text"` // the change with its sign, such as "-42.0%"; empty if either is unknown
	// Verdict is "better" or "worse" for B, or empty if the change is under 2%, is neither, or cannot be judged.
	Verdict string `json:"verdict,omitempty"`
	// Change is Text in words, such as "42.0% lower".
	Change string `json:"change"`
	// NoVerdict says in a few words why A and B are not like for like. The comparison's Caveats say it in full.
	NoVerdict string `json:"no_verdict,omitempty"`
}

const (
	better, worse = "better", "worse"
	noticeable    = 0.02 // the least change that gets a verdict, as a share of A
	rounding      = 5e-7 // a smaller change is none: recordings keep microseconds
)

// Shift returns how the figure changes when it takes another value.
func (f Figure) Shift(to Number) Shift {
	s := Shift{Key: f.Key, Label: f.Label, Unit: f.Unit, A: f.Value, B: to}
	by := float64(to - f.Value)
	switch size := math.Abs(by); {
	case !Number(by).Known():
		return s
	case size < rounding:
		s.Text, s.Change = "same", "same"
		return s
	case f.Unit == UnitShare:
		s.word(fmt.Sprintf("%.1f points", 100*size))
	case f.Value == 0:
		s.wordAsAmount()
	case to >= 3*f.Value:
		s.Text = digits.ThreeDigits(float64(to/f.Value)) + " times"
		s.Change = s.Text + s.inUnit(" as high", " as many")
	default:
		s.word(digits.Percent(size / float64(f.Value)))
	}
	if f.Better != 0 && math.Abs(by) >= noticeable*float64(f.Value) {
		s.Verdict = worse
		if (by > 0) == (f.Better > 0) {
			s.Verdict = better
		}
	}
	return s
}

// String gives the change and its verdict, such as "38.5% lower, better".
func (s Shift) String() string {
	switch {
	case s.Verdict != "":
		return s.Change + ", " + s.Verdict
	case s.NoVerdict != "" && s.Change != "" && s.Change != "same":
		return s.Change + ", no verdict"
	}
	return s.Change
}

// word gives the size of the change its direction.
func (s *Shift) word(size string) {
	if s.B > s.A {
		s.Text, s.Change = "+"+size, size+s.inUnit(" higher", " more")
	} else {
		s.Text, s.Change = "-"+size, size+s.inUnit(" lower", " fewer")
	}
	if size == "0.0%" || size == "0.0 points" {
		s.Change = "about the same"
	}
}

// wordAsAmount gives the change in the figure's own unit, as suits parts that add up to a whole.
func (s *Shift) wordAsAmount() {
	if size := math.Abs(float64(s.B - s.A)); size >= rounding {
		s.word(Number(size).Format(s.Unit))
	}
}

func (s *Shift) inUnit(ofMeasure, ofCount string) string {
	if s.Unit == UnitCount {
		return ofCount
	}
	return ofMeasure
}

// withhold takes the verdict away for a reason, unless that is empty.
func (s *Shift) withhold(reason string) {
	s.NoVerdict = cmp.Or(s.NoVerdict, reason)
	if s.NoVerdict != "" {
		s.Verdict = ""
	}
}
