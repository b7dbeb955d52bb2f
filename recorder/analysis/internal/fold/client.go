package fold

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

var knownMetrics = []string{history.MetricRunning, history.MetricWaiting, history.MetricUsage, history.MetricPreemptions, history.MetricQueries, history.MetricHits}

func (f *Folder) addClient(p *event.Client) {
	c := &history.Client{
		ID: p.ID, Label: p.Label, Reason: p.Reason, Failure: p.Error, Due: p.Due, Sent: p.Sent, End: max(p.End, p.Sent),
		FirstToken: math.NaN(), LastToken: math.NaN(), Cached: -1,
		PromptLen: max(0, history.Narrow(p.PromptLen)), Generated: max(0, history.Narrow(p.Generated)),
	}
	if len(p.TokenTimes) > 0 {
		c.FirstToken = max(p.TokenTimes[0], c.Sent)
		c.LastToken, c.Gaps = c.FirstToken, make([]float32, len(p.TokenTimes)-1)
		for i, t := range p.TokenTimes[1:] {
			c.Gaps[i], c.LastToken = float32(max(0, t-c.LastToken)), max(t, c.LastToken)
		}
		c.End = max(c.End, c.LastToken)
	}
	if p.Cached != nil {
		c.Cached, f.ClientsCached = max(0, min(history.Narrow(*p.Cached), c.PromptLen)), true
	}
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
	id, r := f.newRequest(&event.Request{Req: int(f.Requests.Len), ID: c.ID, PromptLen: int(c.PromptLen)}, c.Sent, history.Unknown)
	c.Req, r.Client = id, c
	r.Arrival, r.FirstToken, r.LastToken, r.End = c.Sent, c.FirstToken, c.LastToken, c.End
	r.Generated, r.Reason, r.Counted = c.Generated, f.Intern(c.Reason), c.Failure == "" || c.Generated > 0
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
	f.clientsSeen, f.Identities, f.Notes = len(f.Clients), history.Identities{}, history.List[history.Note]{}
	var notes []history.Note
	for _, c := range slices.SortedStableFunc(slices.Values(f.Clients), func(x, y *history.Client) int { return cmp.Compare(x.Sent, y.Sent) }) {
		notes = append(notes, history.Note{Time: c.Sent, Step: -1, Kind: history.NoteArrive, Req: c.Req}, history.Note{Time: c.End, Step: -1, Kind: history.NoteFinish, Req: c.Req})
		r := f.Request(c.Req)
		if !r.Counted {
			continue
		}
		// vLLM 0.10.2 leaves the count out when it is zero.
		if r.Hit = c.Cached; f.ClientsCached {
			r.Hit = max(r.Hit, 0)
		}
		r.Pieces = piecesWithoutCauses(r)
		if len(c.IDs) > 0 && f.Header.Settings.BlockSize > 0 {
			f.findClosest(r, c.IDs)
			f.Identities.Claim(c.IDs, c.Req)
		} else if int(c.PromptLen) < f.Header.Settings.BlockSize {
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
