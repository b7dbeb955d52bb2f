package fold

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

var knownMetrics = []string{history.MetricRunning, history.MetricWaiting, history.MetricUsage, history.MetricPreemptions, history.MetricQueries, history.MetricHits}

func (f *Folder) addClient(p *event.Client) {
	c := &history.Client{Request: follow.Client(p), ID: p.ID, Label: p.Label, Reason: p.Reason, Failure: p.Error, Due: p.Due}
	if len(p.TokenTimes) > 0 {
		c.Gaps = make([]float32, len(p.TokenTimes)-1)
		latest := c.FirstToken
		for i, t := range p.TokenTimes[1:] {
			c.Gaps[i], latest = float32(max(0, t-latest)), max(t, latest)
		}
	}
	f.ClientsCached = f.ClientsCached || p.Cached != nil
	f.Clients = append(f.Clients, c)
	if f.Observed() {
		c.IDs = slices.Clone(p.IDs)
		f.observe(c)
	} else if c.Req = f.Handles.Get(p.Req); c.Req != 0 {
		f.Request(c.Req).Client = c
	}
}

// observe makes a request of what the client saw. It cannot tell waiting from prefill.
func (f *Folder) observe(c *history.Client) {
	f.advance(c.End)
	id, r := f.newRequest(&event.Request{Req: int(f.Requests.Len), ID: c.ID, PromptLen: c.PromptTokens}, c.Arrival, history.Unknown)
	c.Req, r.Client = id, c
	r.Arrival, r.FirstToken, r.LastToken, r.End = c.Arrival, c.FirstToken, c.LastToken, c.End
	r.Generated, r.Reason = history.Narrow(c.GeneratedTokens), f.Intern(c.Reason)
	r.Counted = c.CachedTokens >= 0 || c.Ending == figure.Completed // a stream that broke off says nothing of its prompt
	if c.Failure != "" {
		r.Reason = f.Intern(history.FinishError)
	}
	if !math.IsNaN(c.FirstToken) {
		r.SetPhase(c.FirstToken, history.Decode)
	}
	if len(c.Gaps) > 0 {
		r.WorstGap = slices.Max(c.Gaps)
	}
	f.Rows.Free(r.Row, c.End)
}

// SettleClients works out the prompts of an observed recording. Clients are written as they end, and what a prompt
// could have reused depends on the order in which they were sent, so this waits for a query.
func (f *Folder) SettleClients() {
	if !f.Observed() || f.clientsSeen == len(f.Clients) {
		return
	}
	f.clientsSeen, f.Identities, f.Notes = len(f.Clients), history.Identities{}, history.Packed[history.Note, *history.Note]{}
	var notes []history.Note
	for _, c := range slices.SortedStableFunc(slices.Values(f.Clients), func(x, y *history.Client) int { return cmp.Compare(x.Arrival, y.Arrival) }) {
		notes = append(notes, history.Note{Time: c.Arrival, Step: -1, Kind: history.NoteArrive, Req: c.Req}, history.Note{Time: c.End, Step: -1, Kind: history.NoteFinish, Req: c.Req})
		r := f.Request(c.Req)
		if !r.Counted {
			continue
		}
		r.Hit = history.Narrow(f.ClientFigures(c).CachedTokens)
		r.Pieces = piecesWithoutCauses(r)
		if len(c.IDs) > 0 && f.Header.Settings.BlockSize > 0 {
			f.findClosest(r, c.IDs)
			f.Identities.Claim(c.IDs, c.Req)
		} else if c.PromptTokens < f.Header.Settings.BlockSize {
			r.Ideal = max(r.Hit, 0)
		}
	}
	slices.SortStableFunc(notes, func(x, y history.Note) int { return cmp.Compare(x.Time, y.Time) })
	for _, n := range notes {
		f.Notes.Add(n)
	}
}

func (f *Folder) addMetrics(t float64, p *event.Metrics) {
	if !f.Observed() {
		return // the engine's own events say more
	}
	f.advance(t)
	for _, name := range knownMetrics {
		value, ok := p.Values[name]
		if !ok {
			continue
		}
		m := f.Metrics[name]
		if m == nil {
			m = new(history.Metric)
			f.Metrics[name] = m
		}
		at := history.FirstWhere(len(m.Times), func(i int) bool { return m.Times[i] > t })
		m.Times, m.Values = slices.Insert(m.Times, at, t), slices.Insert(m.Values, at, value)
	}
}
