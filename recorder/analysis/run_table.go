package analysis

import (
	"io"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/join"
	"github.com/kvreel/kvreel/recorder/internal/safe"
)

// RunRow is one request of a run in figures. Its evicted and ideal tokens take the run's view.
type RunRow struct {
	Row
	Place
	ElsewhereTokens Number `json:"cached_elsewhere_tokens"`
}

// RunTable is a Table over all the files of a run. Each half of a request that two engines served has a row.
type RunTable struct {
	Total   int      `json:"total"`
	Rows    []RunRow `json:"rows"`
	Glances []Glance `json:"glances,omitempty"` // each links into its row's file
	Outside int      `json:"outside,omitempty"`
	Hint    string   `json:"hint,omitempty"`
}

// Requests returns the requests that a query picks. A search also finds a request by its full name.
func (r *Run) Requests(q TableQuery) RunTable {
	keys, total, outside := r.pick(q)
	table := RunTable{Total: total, Outside: outside, Rows: make([]RunRow, len(keys))}
	table.Hint = hintFor(r.join.FileViews(), q.Search, total+outside)
	for i, k := range keys {
		at := join.Place{File: k.file, Ref: k.id}
		table.Rows[i] = RunRow{rowOf(r.join.View(k.file), k.id), r.placeOf(at), r.tokensElsewhere(at)}
		if q.Glances {
			table.Glances = append(table.Glances, glanceOf(r.files[k.file].history, k.id, &table.Rows[i].Row))
		}
	}
	return table
}

func (r *Run) pick(q TableQuery) (page []sortKey, total, outside int) {
	r.update()
	named, search := map[join.Place]bool{}, strings.TrimSpace(q.Search)
	if _, files := r.splitEngine(search); files != nil {
		places, _ := r.find(search)
		for _, at := range places {
			named[at] = true
		}
	}
	whole := r.withSerialScopes(r.join.Views()) // as in Breakdowns, so that the groups are the same
	finds := whole.Finder(search, history.Range(q.Range))
	return pick(r.join.FileViews(), q, func(at join.Place) bool { return named[at] || finds(whole[at.File], at.Ref) })
}

// WriteCSV is Analysis.WriteCSV with more columns: the request's engine, and what another had cached of its prompt.
func (r *Run) WriteCSV(w io.Writer, q TableQuery) error {
	keys, _, _ := r.pick(q)
	more := []string{"full_name", "engine", "rank", "cached_elsewhere_tokens", "cached_on", "cached_on_waiting"}
	return writeCSV(w, r.join.FileViews(), keys, more, func(k sortKey) []string {
		at := join.Place{File: k.file, Ref: k.id}
		place, elsewhere := r.placeOf(at), r.elsewhereOf(at)
		holder, waiting := "", ""
		if h := elsewhere.Holder; h != nil {
			holder, waiting = safe.Cell(h.Engine), strconv.Itoa(h.Waiting)
		}
		return []string{safe.Cell(place.FullName), safe.Cell(place.Engine), strconv.Itoa(r.files[k.file].Header().Rank), elsewhere.Tokens.plain(), holder, waiting}
	})
}
