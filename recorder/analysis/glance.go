package analysis

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
)

// Glance is what a table shows of a request beside its figures.
type Glance struct {
	// Link is the moment that shows its largest cause. Where no step can show that, it is its first admission, or its
	// arrival if it had none.
	Link Link `json:"link"`
	// Causes split its time to first token, largest first, or its wait so far if it has had no token. They are empty if
	// neither is known.
	Causes []CauseShare `json:"causes"`
	// Mostly is the label of the largest cause. It begins with "partly" if that is not above half.
	Mostly string `json:"mostly"`
}

func glanceOf(h *history.History, id history.Ref, row *Row) Glance {
	g := Glance{Link: linkAdmission(h, id), Causes: waitByCause(h, id, row)}
	if len(g.Causes) == 0 {
		return g
	}
	main := &g.Causes[0]
	g.Mostly = main.Label
	if main.Share <= 0.5 {
		g.Mostly = "partly " + g.Mostly
	}
	if main.Cause == CauseBefore || main.Cause == CauseUnknown {
		return g
	}
	shares := firstWait(h, id, row.TTFT)
	for c := range history.NumCauses {
		if causes[c].public == main.Cause {
			g.Link = linkStretch(h, id, shares[c].Longest)
		}
	}
	return g
}

// waitByCause returns the Causes of a Glance.
func waitByCause(h *history.History, id history.Ref, row *Row) []CauseShare {
	r, shares := h.Request(id), []CauseShare{}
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
			shares = append(shares, CauseShare{Cause: causes[c].public, Label: causes[c].label, Seconds: Number(spent[c]), Share: ratio(spent[c], total)})
		}
	}
	slices.SortStableFunc(shares, func(x, y CauseShare) int { return cmp.Compare(y.Seconds, x.Seconds) })
	return shares
}
