package analysis

import (
	"cmp"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
)

// Breakdown is a range's figures by one property of its requests. Its groups' counts add up to the Summary's.
type Breakdown struct {
	By     string `json:"by"`    // "lora", "salt" or "priority"
	Label  string `json:"label"` // to follow "By"
	Caveat string `json:"caveat,omitempty"`
	// Groups has the twelve values with the most requests, largest first, or for priorities most urgent first. Then come
	// all other values together, the requests with none, and those whose value the recording does not show, if there are any.
	Groups []Group `json:"groups"`
}

// Group is a row of a Breakdown. Its figures are defined like the Summary's, so a request that arrived before the range
// counts for ITL and Preemptions only.
type Group struct {
	Label string `json:"label"` // an adapter's name is its user's text
	// Search finds the group's requests as the Search of a TableQuery for the same range.
	Search       string       `json:"search"`
	Requests     int          `json:"requests"`
	Share        Number       `json:"share"` // of all requests
	TTFT         Distribution `json:"ttft_s"`
	TPOT         Distribution `json:"tpot_s"`
	ITL          Distribution `json:"itl_s"`
	PromptTokens int          `json:"prompt_tokens"` // those that HitRate is a share of
	HitRate      Number       `json:"hit_rate"`
	Preemptions  int          `json:"preemptions"`
	// MainCause is the largest part of the group's mean time to first token. It is nil if no such time is known.
	MainCause *CauseShare `json:"main_cause"`
}

// Breakdowns returns a range's figures by LoRA adapter, by cache salt and by priority. It leaves out a property in which
// the requests are not known to differ.
func (a *Analysis) Breakdowns(within Range) []Breakdown {
	a.folder.SettleClients()
	return breakdownsOf(query.Alone(a.history), history.Range(within))
}

// Breakdowns is Analysis.Breakdowns of all the run's requests.
func (r *Run) Breakdowns(within Range) []Breakdown {
	r.update()
	return breakdownsOf(r.withSerialScopes(r.join.Views()), history.Range(within))
}

// withSerialScopes keeps apart the serial numbers of those files that have their own. It takes a view of each file.
func (r *Run) withSerialScopes(views query.Views) query.Views {
	for file, v := range views {
		shared := v.Header.Source == event.Simulated || (v.Header.Replica != nil && v.Header.Replica.SharedSerials)
		if len(views) > 1 && !shared {
			views[file].SerialScope = r.suffix(file)
		}
	}
	return views
}

func breakdownsOf(views query.Views, within history.Range) []Breakdown {
	all := []Breakdown{}
	for _, by := range query.Dimensions {
		if grouping := views.Group(by, within); grouping.Values > 1 {
			all = append(all, breakdownOf(views, &grouping, within))
		}
	}
	return all
}

func breakdownOf(views query.Views, grouping *query.Grouping, within history.Range) Breakdown {
	b := Breakdown{By: string(grouping.By), Label: wording.Dimension(grouping.By)}
	figures, requests, by := views.Figures(grouping, within), views.Requests(within), timedBy(views[0].History)
	for _, key := range grouping.Keys {
		f := figures[key]
		if f.Requests+f.ITL.Count()+f.Preemptions == 0 {
			continue
		}
		g := Group{
			Label: wording.Group(grouping, key), Search: query.GroupSearch(grouping.By, key),
			Requests: f.Requests, Share: ratio(f.Requests, requests),
			TTFT: distributionOf(&f.TTFT, by), TPOT: distributionOf(&f.TPOT, by), ITL: distributionOf(&f.ITL, by),
			PromptTokens: f.PromptTokens, HitRate: Number(f.HitRate()), Preemptions: f.Preemptions,
		}
		if shares := causeShares(f.MeanTTFT); len(shares) > 0 {
			g.MainCause = new(slices.MaxFunc(shares, func(x, y CauseShare) int { return cmp.Compare(x.Seconds, y.Seconds) }))
		}
		if key.Scope != "" {
			b.Caveat = wording.NumberedApart(grouping.By)
		}
		b.Groups = append(b.Groups, g)
	}
	return b
}
