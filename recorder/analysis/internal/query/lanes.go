package query

import "github.com/kvreel/kvreel/recorder/analysis/internal/history"

// NextBar returns how many of the row's first requests go in one bar: those that end within `shortest` of its start.
func NextBar(h *history.History, row []history.Ref, shortest float64) int {
	limit := h.Request(row[0]).Start() + shortest
	n := 1
	for n < len(row) && h.EndOf(h.Request(row[n])) < limit {
		n++
	}
	return n
}

// CountBars returns how many bars the rows take when NextBar merges their requests.
func CountBars(h *history.History, rows [][]history.Ref, shortest float64) int {
	n := 0
	for _, row := range rows {
		for ; len(row) > 0; n++ {
			row = row[NextBar(h, row, shortest):]
		}
	}
	return n
}
