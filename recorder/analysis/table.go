package analysis

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/safe"
)

// Row is one request in figures. Its latencies are the engine's, from arrival, except in an observed recording.
type Row struct {
	Req      int    `json:"req"`
	Name     string `json:"name"`
	ID       string `json:"id"` // the engine's
	ClientID string `json:"client_id,omitempty"`
	Label    string `json:"label,omitempty"`
	// Status is the finish reason, or "waiting", "running", "preempted" or "unknown".
	Status   string  `json:"status"`
	Priority int     `json:"priority"`
	Start    float64 `json:"start"` // its arrival, or when it was first seen if that is unknown
	End      Number  `json:"end"`   // unknown while it is live

	PromptTokens    int    `json:"prompt_tokens"`
	CachedTokens    Number `json:"cached_prompt_tokens"` // hit locally at its first admission
	LoadedTokens    Number `json:"loaded_prompt_tokens"`
	EvictedTokens   Number `json:"evicted_prompt_tokens"`
	IdealTokens     Number `json:"ideal_prompt_tokens"` // what an unlimited cache could have given
	GeneratedTokens int    `json:"generated_tokens"`
	Preemptions     Number `json:"preemptions"`

	Queue    Number `json:"queue_s"` // from arrival to its first admission
	TTFT     Number `json:"ttft_s"`
	TPOT     Number `json:"tpot_s"`
	E2E      Number `json:"e2e_s"` // unknown unless it ran to its end
	WorstGap Number `json:"max_itl_s"`
	// MainCause is the largest part of its time to first token. It is empty if that time is unknown.
	MainCause Cause `json:"main_cause,omitempty"`
}

// within yields the requests that arrived in a range, in the order in which the recording has them.
func (a *Analysis) within(within Range) iter.Seq2[ref, *request] {
	return func(yield func(ref, *request) bool) {
		for id := ref(1); id < ref(a.requests.len); id++ {
			if r := a.request(id); within.has(r.start()) && !yield(id, r) {
				return
			}
		}
	}
}

func (r *request) ttft() Number { return Number(r.firstToken - r.arrival) }

// latencies returns TTFT, TPOT and the time from end to end, as vLLM defines them.
func (a *Analysis) latencies(r *request) (ttft, tpot, e2e Number) {
	ttft, tpot, e2e = r.ttft(), Unknown(), Unknown()
	if a.completed(r) {
		if e2e = Number(r.end - r.arrival); r.generated > 1 {
			tpot = Number((r.lastToken - r.firstToken) / float64(r.generated-1))
		}
	}
	return ttft, tpot, e2e
}

func (c *client) latencies() (ttft, tpot, e2e Number) {
	ttft, tpot, e2e = Number(c.firstToken-c.sent), Unknown(), Unknown()
	if c.failure == "" {
		if e2e = Number(c.end - c.sent); c.generated > 1 {
			tpot = Number((c.lastToken - c.firstToken) / float64(c.generated-1))
		}
	}
	return ttft, tpot, e2e
}

func (a *Analysis) queueTime(r *request) Number {
	if !r.counted || a.observed() {
		return Unknown()
	}
	return Number(r.admitted - r.arrival)
}

func (r *request) tokensOf(f fate) int {
	n := 0
	for _, p := range r.pieces {
		if p.fate == f {
			n += int(p.tokens)
		}
	}
	return n
}

func (a *Analysis) status(r *request) string {
	switch {
	case !r.live():
		return cmp.Or(a.words[r.reason], "unknown")
	case a.state.InGap:
		return "unknown"
	case r.phase == queued:
		return "waiting"
	case r.phase == preempted:
		return "preempted"
	}
	return "running"
}

func (a *Analysis) row(id ref) Row {
	r, none := a.request(id), Unknown()
	row := Row{
		Req: r.handle, Name: a.name(id), ID: r.id, Status: a.status(r), Priority: int(r.priority),
		Start: r.start(), End: Number(r.end), PromptTokens: int(r.promptLen), GeneratedTokens: int(r.generated),
		CachedTokens: known(r.hit), LoadedTokens: none, EvictedTokens: none, IdealTokens: known(r.ideal),
		Preemptions: Number(len(r.preemptions)), Queue: a.queueTime(r), WorstGap: none,
	}
	if r.client != nil {
		row.ClientID, row.Label = r.client.id, r.client.label
	}
	if a.observed() {
		row.Preemptions = none
	}
	if r.counted && a.hasCauses() {
		row.LoadedTokens, row.EvictedTokens = Number(r.loaded), Number(r.tokensOf(fateEvicted))
	}
	if r.worstGap > 0 {
		row.WorstGap = Number(event.Round(float64(r.worstGap)))
	}
	if row.TTFT, row.TPOT, row.E2E = a.latencies(r); row.TTFT.Known() {
		spent := a.spentBy(r, r.start(), r.firstToken).byCause
		row.MainCause = causes[slices.Index(spent[:], slices.Max(spent[:]))].public
	}
	return row
}

// columns are the figures of a Row that a table can be sorted by, under their JSON keys.
var columns = []struct {
	key string
	of  func(*Row) Number
}{
	{"req", func(r *Row) Number { return Number(r.Req) }},
	{"priority", func(r *Row) Number { return Number(r.Priority) }},
	{"start", func(r *Row) Number { return Number(r.Start) }},
	{"end", func(r *Row) Number { return r.End }},
	{"prompt_tokens", func(r *Row) Number { return Number(r.PromptTokens) }},
	{"cached_prompt_tokens", func(r *Row) Number { return r.CachedTokens }},
	{"loaded_prompt_tokens", func(r *Row) Number { return r.LoadedTokens }},
	{"evicted_prompt_tokens", func(r *Row) Number { return r.EvictedTokens }},
	{"ideal_prompt_tokens", func(r *Row) Number { return r.IdealTokens }},
	{"generated_tokens", func(r *Row) Number { return Number(r.GeneratedTokens) }},
	{"preemptions", func(r *Row) Number { return r.Preemptions }},
	{"queue_s", func(r *Row) Number { return r.Queue }},
	{"ttft_s", func(r *Row) Number { return r.TTFT }},
	{"tpot_s", func(r *Row) Number { return r.TPOT }},
	{"e2e_s", func(r *Row) Number { return r.E2E }},
	{"max_itl_s", func(r *Row) Number { return r.WorstGap }},
}

// SortKeys returns the keys that a table can be sorted by.
func SortKeys() []string {
	keys := make([]string, len(columns))
	for i, c := range columns {
		keys[i] = c.key
	}
	return keys
}

// Figure returns the row's figure under one of SortKeys, or an unknown one.
func (r *Row) Figure(key string) Number {
	if i := slices.Index(SortKeys(), key); i >= 0 {
		return columns[i].of(r)
	}
	return Unknown()
}

// TableQuery picks and orders requests.
type TableQuery struct {
	Range
	Search     string `json:"search,omitempty"` // part of an id, a name or a label, in any case
	Sort       string `json:"sort,omitempty"`   // one of SortKeys; anything else means "start"
	Descending bool   `json:"descending,omitempty"`
	Offset     int    `json:"offset,omitempty"`
	Limit      int    `json:"limit,omitempty"` // 0 for all
}

// Table is a page of requests. Those whose figure is unknown come last in either direction.
type Table struct {
	Total int   `json:"total"` // before Offset and Limit
	Rows  []Row `json:"rows"`
}

// Requests returns the requests that a query picks.
func (a *Analysis) Requests(q TableQuery) Table {
	ids, total := a.pick(q)
	table := Table{Total: total, Rows: make([]Row, len(ids))}
	for i, id := range ids {
		table.Rows[i] = a.row(id)
	}
	return table
}

func (r *request) matches(lower string) bool {
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), lower) }
	return has(r.id) || has(Name(r.handle, r.id)) || (r.client != nil && (has(r.client.id) || has(r.client.label)))
}

func (a *Analysis) pick(q TableQuery) (page []ref, total int) {
	a.settleClients()
	type keyed struct {
		key float64
		id  ref
	}
	var picked []keyed
	var row Row
	column, search := slices.Index(SortKeys(), q.Sort), strings.ToLower(strings.TrimSpace(q.Search))
	for id, r := range a.within(q.Range) {
		if search != "" && !r.matches(search) {
			continue
		}
		key := r.start()
		if column >= 0 {
			row = a.row(id)
			key = float64(columns[column].of(&row))
		}
		if math.IsNaN(key) {
			key = math.Inf(1)
		} else if q.Descending {
			key = -key
		}
		picked = append(picked, keyed{key, id})
	}
	slices.SortFunc(picked, func(x, y keyed) int { return cmp.Or(cmp.Compare(x.key, y.key), cmp.Compare(x.id, y.id)) })
	total = len(picked)
	if picked = picked[min(max(q.Offset, 0), total):]; q.Limit > 0 {
		picked = picked[:min(q.Limit, len(picked))]
	}
	for _, k := range picked {
		page = append(page, k.id)
	}
	return page, total
}

// WriteCSV writes the requests that a query picks: each Row, the client's timings, and the time to first token by
// cause. An unknown figure is an empty cell.
func (a *Analysis) WriteCSV(w io.Writer, q TableQuery) error {
	out := csv.NewWriter(w)
	record := slices.Concat([]string{"id", "client_id", "label", "status", "start_utc"}, SortKeys(),
		[]string{"client_ttft_s", "client_tpot_s", "client_e2e_s"})
	for _, c := range causeOrder {
		record = append(record, fmt.Sprintf("ttft_%s_s", causes[c].public))
	}
	if err := out.Write(record); err != nil {
		return err
	}
	ids, _ := a.pick(q)
	for _, id := range ids {
		r, row := a.request(id), a.row(id)
		record = append(record[:0], safe.Cell(row.ID), safe.Cell(row.ClientID), safe.Cell(row.Label), safe.Cell(row.Status), a.UTC(row.Start))
		for _, c := range columns {
			record = append(record, c.of(&row).plain())
		}
		if r.client == nil {
			record = append(record, "", "", "")
		} else {
			ttft, tpot, e2e := r.client.latencies()
			record = append(record, ttft.plain(), tpot.plain(), e2e.plain())
		}
		if err := out.Write(a.appendCauses(record, r)); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func (a *Analysis) appendCauses(record []string, r *request) []string {
	if !r.ttft().Known() {
		return append(record, make([]string, numCauses)...)
	}
	spent := a.spentBy(r, r.start(), r.firstToken).byCause
	for _, c := range causeOrder {
		if spent[c] == 0 && spent[unknown] > 0 {
			record = append(record, "") // it may be in the unknown part
		} else {
			record = append(record, Number(spent[c]).plain())
		}
	}
	return record
}

// UTC returns the wall-clock time of t to the millisecond, or "" if the recording has no wall clock.
func (a *Analysis) UTC(t float64) string {
	if a.header.Epoch.IsZero() || math.Abs(t) > 9e9 {
		return ""
	}
	return a.header.Epoch.Add(time.Duration(t * 1e9)).UTC().Format("2006-01-02T15:04:05.000Z")
}
