package analysis

import (
	"cmp"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// client is a request as the load driver timed it.
type client struct {
	id, label, reason, failure string
	due, sent, end             float64
	firstToken, lastToken      float64   // NaN if none came
	gaps                       []float32 // seconds from each token to the next; 0 for those that came together
	promptLen, generated       int32
	cached                     int32 // -1 if the server did not say
	ids                        event.IDs
	req                        ref
}

// metric holds the readings of one of the server's metrics, in time order.
type metric struct{ times, values []float64 }

// The server's metrics that the analysis reads.
const (
	metricRunning     = "num_requests_running"
	metricWaiting     = "num_requests_waiting"
	metricUsage       = "kv_cache_usage_perc"
	metricPreemptions = "num_preemptions_total"
	metricQueries     = "prefix_cache_queries_total"
	metricHits        = "prefix_cache_hits_total"
)

var knownMetrics = []string{metricRunning, metricWaiting, metricUsage, metricPreemptions, metricQueries, metricHits}

func (a *Analysis) addClient(p *event.Client) {
	c := &client{
		id: p.ID, label: p.Label, reason: p.Reason, failure: p.Error, due: p.Due, sent: p.Sent, end: max(p.End, p.Sent),
		firstToken: math.NaN(), lastToken: math.NaN(), cached: -1,
		promptLen: max(0, narrow(p.PromptLen)), generated: max(0, narrow(p.Generated)),
	}
	if len(p.TokenTimes) > 0 {
		c.firstToken = max(p.TokenTimes[0], c.sent)
		c.lastToken, c.gaps = c.firstToken, make([]float32, len(p.TokenTimes)-1)
		for i, t := range p.TokenTimes[1:] {
			c.gaps[i], c.lastToken = float32(max(0, t-c.lastToken)), max(t, c.lastToken)
		}
		c.end = max(c.end, c.lastToken)
	}
	if p.Cached != nil {
		c.cached, a.clientsCached = max(0, min(narrow(*p.Cached), c.promptLen)), true
	}
	a.clients = append(a.clients, c)
	if a.observed() {
		c.ids = slices.Clone(p.IDs)
		a.observe(c)
	} else if c.req = a.handles.get(p.Req); c.req != 0 {
		a.request(c.req).client = c
	}
}

// observe makes a request of what the client saw. It cannot tell waiting from prefill.
func (a *Analysis) observe(c *client) {
	a.advance(c.end)
	id, r := a.newRequest(&event.Request{Req: int(a.requests.len), ID: c.id, PromptLen: int(c.promptLen)}, c.sent, unknown)
	c.req, r.client = id, c
	r.arrival, r.firstToken, r.lastToken, r.end = c.sent, c.firstToken, c.lastToken, c.end
	r.generated, r.reason, r.counted = c.generated, a.intern(c.reason), c.failure == "" || c.generated > 0
	if c.failure != "" {
		r.reason = a.intern(finishError)
	}
	if !math.IsNaN(c.firstToken) {
		r.setPhase(c.firstToken, decode)
	}
	if len(c.gaps) > 0 {
		r.worstGap = slices.Max(c.gaps)
	}
	a.rows.free(r.row, c.end)
}

// settleClients works out the prompts of an observed recording. Clients are written as they end, and what a prompt
// could have reused depends on the order in which they were sent, so this waits for a query.
func (a *Analysis) settleClients() {
	if !a.observed() || a.clientsSeen == len(a.clients) {
		return
	}
	a.clientsSeen, a.identities, a.notes = len(a.clients), identities{}, list[note]{}
	var notes []note
	for _, c := range slices.SortedStableFunc(slices.Values(a.clients), func(x, y *client) int { return cmp.Compare(x.sent, y.sent) }) {
		notes = append(notes, note{time: c.sent, step: -1, kind: noteArrive, req: c.req}, note{time: c.end, step: -1, kind: noteFinish, req: c.req})
		r := a.request(c.req)
		if !r.counted {
			continue
		}
		// vLLM 0.10.2 leaves the count out when it is zero.
		if r.hit = c.cached; a.clientsCached {
			r.hit = max(r.hit, 0)
		}
		r.pieces = piecesWithoutCauses(r)
		if len(c.ids) > 0 && a.header.Settings.BlockSize > 0 {
			a.findClosest(r, c.ids)
			a.identities.claim(c.ids, c.req)
		} else if int(c.promptLen) < a.header.Settings.BlockSize {
			r.ideal = max(r.hit, 0)
		}
	}
	slices.SortStableFunc(notes, func(x, y note) int { return cmp.Compare(x.time, y.time) })
	for _, n := range notes {
		a.notes.add(n)
	}
}

func (a *Analysis) addMetrics(t float64, p *event.Metrics) {
	if !a.observed() {
		return // the engine's own events say more
	}
	a.advance(t)
	for _, name := range knownMetrics {
		value, ok := p.Values[name]
		if !ok {
			continue
		}
		m := a.metrics[name]
		if m == nil {
			m = new(metric)
			a.metrics[name] = m
		}
		at := firstWhere(len(m.times), func(i int) bool { return m.times[i] > t })
		m.times, m.values = slices.Insert(m.times, at, t), slices.Insert(m.values, at, value)
	}
}

// increase returns how much a counter grew in the range, or NaN without two readings. A fall is a restart.
func (a *Analysis) increase(name string, within Range) float64 {
	m := a.metrics[name]
	if m == nil || len(m.values) < 2 {
		return math.NaN()
	}
	sum := 0.0
	for i := 1; i < len(m.values); i++ {
		if step := m.values[i] - m.values[i-1]; within.has(m.times[i]) && step >= 0 {
			sum += step
		} else if within.has(m.times[i]) {
			sum += m.values[i]
		}
	}
	return sum
}
