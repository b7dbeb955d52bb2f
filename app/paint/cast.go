package paint

import (
	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Cast is what the stage needs from the analysis. Any part may be missing while that is under way.
type Cast struct {
	Bars   []analysis.Bar
	Detail func(req int) *analysis.Detail
	// Usual is the picture to draw. If it is empty, the view decides, or else the pool's size.
	Usual string
	// Origins says whose tokens are in the cached blocks of a small pool.
	Origins lesson.Origins
	// Pool draws the blocks of the picture "pool", and then answers for what is where.
	Pool *Pool

	Request *analysis.Detail // for the picture "time"
	Series  *analysis.Series // for the picture "chart", with Times
	Times   Times
	Change  *slide.Outcome // for the picture "change"

	Fleet *FleetCast // for the picture "fleet"

	Drafts []analysis.DraftCheck // of the request in the picture "drafts"
	Tier   *analysis.TierLevel   // for the picture "tier"

	// Notice says why the picture lacks its subject, and what to do. It is drawn in the picture's place.
	Notice string
	// Progress is how far the simulation for the picture "change" has come, from 0 to 1.
	Progress float64
	// Incomplete means that the worker has yet to give something that the picture shows.
	Incomplete bool
}

// informing returns f, with the cast's Detail if it has none of its own.
func (cast Cast) informing(f *Frame) *Frame {
	if f.Details != nil || cast.Detail == nil {
		return f
	}
	informed := *f
	informed.Details = DetailsFunc(cast.Detail)
	return &informed
}
