package analysis

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// Glance is what a table shows of a request beside its figures.
type Glance struct {
	Link Link `json:"link"` // its first admission, or its arrival if it had none
	// Causes split its time to first token, largest first, or its wait so far if it has had no token. They are empty if
	// neither is known.
	Causes []CauseShare `json:"causes"`
	// Mostly is the label of the largest cause. It begins with "partly" if that is not above half.
	Mostly string `json:"mostly"`
}

func glanceOf(h *history.History, id history.Ref, row *Row) Glance {
	r := h.Request(id)
	g := Glance{Link: linkAdmission(h, id), Causes: []CauseShare{}}
	var spent [history.NumCauses]float64
	if row.TTFT.Known() {
		spent = query.TTFTByCause(h, query.Timed{Ref: id, TTFT: float64(row.TTFT)})
	} else if r.Generated == 0 {
		spent = query.SpentBy(h, r, r.Start(), h.EndOf(r)).ByCause
	}
	total := 0.0
	for _, seconds := range spent {
		total += seconds
	}
	for _, c := range lifeOrder {
		if spent[c] > 0 {
			g.Causes = append(g.Causes, CauseShare{causes[c].public, causes[c].label, Number(spent[c]), ratio(spent[c], total)})
		}
	}
	slices.SortStableFunc(g.Causes, func(x, y CauseShare) int { return cmp.Compare(y.Seconds, x.Seconds) })
	if len(g.Causes) > 0 {
		g.Mostly = g.Causes[0].Label
		if g.Causes[0].Share <= 0.5 {
			g.Mostly = "partly " + g.Mostly
		}
	}
	return g
}
