package analysis

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/event"
)

// Row is one request in figures. Its latencies are the engine's, from arrival, except in an observed recording.
type Row struct {
	Req      int    `json:"req"`
	Name     string `json:"name"`
	ID       string `json:"id"` // the engine's
	ClientID string `json:"client_id,omitempty"`
	TraceID  string `json:"trace_id,omitempty"`
	Label    string `json:"label,omitempty"`
	// Salt and LoRA are the serial numbers of its cache_salt and its adapter. Zero is none.
	Salt     Number `json:"salt"`
	LoRA     Number `json:"lora"`
	LoRAName string `json:"lora_name,omitempty"`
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

func rowOf(v query.View, id history.Ref) Row {
	h := v.History
	r, none := h.Request(id), Unknown()
	pieces, ideal := v.Prompt(id)
	o := query.Outcome(h, r)
	row := Row{
		Req: r.Handle, Name: wording.Name(h, id), ID: r.ID, Status: cmp.Or(o.Status, "unknown"), Priority: int(r.Priority),
		Start: r.Start(), End: Number(o.End), PromptTokens: o.PromptTokens, GeneratedTokens: o.GeneratedTokens,
		CachedTokens: known(history.Narrow(o.CachedTokens)), LoadedTokens: none, EvictedTokens: none, IdealTokens: known(ideal),
		Preemptions: Number(len(r.Preemptions)), WorstGap: none, TraceID: r.TraceID, Salt: none, LoRA: none,
		Queue: Number(o.Admitted - o.Arrival), TTFT: Number(o.TTFT()), TPOT: Number(o.TPOT()), E2E: Number(o.E2E()),
	}
	if r.Sketched {
		row.Salt, row.LoRA, row.LoRAName = Number(r.Salt), Number(r.LoRA), r.LoRAName
	}
	if r.Client != nil {
		row.ClientID, row.Label = r.Client.ID, r.Client.Label
	}
	if h.Observed() || r.Later != nil {
		row.Preemptions = none
	}
	if r.Counted && h.HasCauses() {
		row.LoadedTokens, row.EvictedTokens = Number(r.Loaded), Number(history.TokensOf(pieces, history.FateEvicted))
	}
	if r.WorstGap > 0 && r.Later == nil {
		row.WorstGap = Number(event.Round(float64(r.WorstGap)))
	}
	if row.TTFT.Known() {
		spent := query.TTFTByCause(h, query.Timed{Ref: id, TTFT: o.TTFT()})
		row.MainCause = causes[slices.Index(spent[:], slices.Max(spent[:]))].public
	}
	return row
}

// Properties names the request's adapter and its salt, such as "adapter sql" and "salt 3", if it is known to have them.
func (r *Row) Properties() (words []string) {
	if r.LoRA > 0 {
		words = append(words, "adapter "+cmp.Or(r.LoRAName, r.LoRA.plain()))
	}
	if r.Salt > 0 {
		words = append(words, "salt "+r.Salt.plain())
	}
	return words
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
	// Search is part of an id, a name or a label, in any case; or a trace id or a traceparent; or a Group's Search.
	Search     string `json:"search,omitempty"`
	Sort       string `json:"sort,omitempty"` // one of SortKeys, "status" or "main_cause"; anything else means "start"
	Descending bool   `json:"descending,omitempty"`
	Offset     int    `json:"offset,omitempty"`
	Limit      int    `json:"limit,omitempty"`   // 0 for all
	Glances    bool   `json:"glances,omitempty"` // fill in the Table's
}

// Table is a page of requests. Those whose figure is unknown come last in either direction.
type Table struct {
	Total   int      `json:"total"` // before Offset and Limit
	Rows    []Row    `json:"rows"`
	Glances []Glance `json:"glances,omitempty"` // one for each row, if they were asked for
	// Outside counts the requests that match the search, and arrived outside the range.
	Outside int `json:"outside,omitempty"`
	// Hint says, if the search found nothing because it is a trace id and the recording has none, what it takes to have them.
	Hint string `json:"hint,omitempty"`
}

func hintFor(views query.Views, search string, matches int) string {
	if matches > 0 || !views.LacksTraces(search) {
		return ""
	}
	return wording.NoTraces(views)
}

// Requests returns the requests that a query picks.
func (a *Analysis) Requests(q TableQuery) Table {
	a.folder.SettleClients()
	keys, total, outside := a.pick(q)
	table := Table{Total: total, Outside: outside, Rows: make([]Row, len(keys))}
	table.Hint = hintFor(query.Alone(a.history), q.Search, total+outside)
	for i, k := range keys {
		table.Rows[i] = rowOf(query.View{History: a.history}, k.id)
		if q.Glances {
			table.Glances = append(table.Glances, glanceOf(a.history, k.id, &table.Rows[i]))
		}
	}
	return table
}

func (a *Analysis) pick(q TableQuery) (page []sortKey, total, outside int) {
	views := query.Alone(a.history)
	finds := views.Finder(strings.TrimSpace(q.Search), history.Range(q.Range))
	return pick(views, q, func(at join.Place) bool { return finds(views[0], at.Ref) })
}

// sortKey orders a request by a word and then by a number, of which most columns have only one.
type sortKey struct {
	word    string
	number  float64
	unknown bool
	id      history.Ref
	file    int
}

// sortKeyOf may overwrite row, which saves allocating one for each request.
func sortKeyOf(v query.View, id history.Ref, sort string, column int, row *Row) sortKey {
	h := v.History
	if column < 0 && sort != "status" && sort != "main_cause" {
		return sortKey{number: h.Request(id).Start(), id: id}
	}
	*row = rowOf(v, id)
	switch sort {
	case "status":
		return sortKey{word: row.Status, unknown: row.Status == "unknown", id: id}
	case "main_cause":
		shares := waitByCause(h, id, row)
		if len(shares) == 0 {
			return sortKey{unknown: true, id: id}
		}
		return sortKey{word: shares[0].Label, number: float64(shares[0].Seconds), id: id}
	}
	figure := float64(columns[column].of(row))
	return sortKey{number: figure, unknown: math.IsNaN(figure), id: id}
}

// pick returns the page of requests that a query picks from some files. The caller says which its search finds.
func pick(views query.Views, q TableQuery, found func(join.Place) bool) (page []sortKey, total, outside int) {
	var picked []sortKey
	var row Row
	var last *sortKey // of those up to the page's end, once some have been dropped
	compare := func(x, y sortKey) int { return x.compare(y, q.Descending) }
	column, search := slices.Index(SortKeys(), q.Sort), strings.TrimSpace(q.Search)
	for file, v := range views {
		within := history.Range(q.Range)
		if !within.Whole() { // all of a cut also has the requests that were live at its start
			within = v.Asked(within)
		}
		for id, r := range v.Within(history.Range{}) {
			switch {
			case !found(join.Place{File: file, Ref: id}):
			case within.Has(r.Start()):
				key := sortKeyOf(v, id, q.Sort, column, &row)
				key.file, total = file, total+1
				if last == nil || compare(key, *last) < 0 {
					picked = append(picked, key)
				}
				if before := max(q.Offset, 0); q.Limit > 0 && len(picked)/2-before >= q.Limit { // half cannot be on the page
					slices.SortFunc(picked, compare)
					picked = picked[:before+q.Limit]
					last = new(picked[len(picked)-1])
				}
			case search != "":
				outside++
			}
		}
	}
	slices.SortFunc(picked, compare)
	picked = picked[min(max(q.Offset, 0), len(picked)):]
	if q.Limit > 0 {
		picked = picked[:min(q.Limit, len(picked))]
	}
	return picked, total, outside
}

func (x sortKey) compare(y sortKey, descending bool) int {
	order := cmp.Or(strings.Compare(x.word, y.word), cmp.Compare(x.number, y.number))
	switch {
	case x.unknown && !y.unknown:
		return 1
	case y.unknown && !x.unknown:
		return -1
	case descending:
		order = -order
	}
	return cmp.Or(order, cmp.Compare(x.file, y.file), cmp.Compare(x.id, y.id))
}
