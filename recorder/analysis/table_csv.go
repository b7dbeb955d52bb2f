package analysis

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/query"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/safe"
)

// WriteCSV writes the requests that a query picks: each Row, the client's timings, the time to first token by
// cause, and the name. An unknown figure is an empty cell.
func (a *Analysis) WriteCSV(w io.Writer, q TableQuery) error {
	h := a.history
	out := csv.NewWriter(w)
	record := slices.Concat([]string{"id", "client_id", "label", "status", "start_utc"}, SortKeys(),
		[]string{"client_ttft_s", "client_tpot_s", "client_e2e_s"})
	for _, c := range causeOrder {
		record = append(record, fmt.Sprintf("ttft_%s_s", causes[c].public))
	}
	record = append(record, "name") // scripts may count columns, so a new one goes last
	if err := out.Write(record); err != nil {
		return err
	}
	ids, _, _ := a.pick(q)
	for _, id := range ids {
		r, row := h.Request(id), rowOf(h, id)
		record = append(record[:0], safe.Cell(row.ID), safe.Cell(row.ClientID), safe.Cell(row.Label), safe.Cell(row.Status), wording.UTC(h, row.Start))
		for _, c := range columns {
			record = append(record, c.of(&row).plain())
		}
		if r.Client == nil {
			record = append(record, "", "", "")
		} else {
			record = append(record, digits.Plain(r.Client.TTFT()), digits.Plain(r.Client.TPOT()), digits.Plain(r.Client.E2E()))
		}
		record = appendCauses(h, record, query.Timed{Ref: id, TTFT: float64(row.TTFT)})
		record = append(record, safe.Cell(row.Name))
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func appendCauses(h *history.History, record []string, timed query.Timed) []string {
	if !query.Known(timed.TTFT) {
		return append(record, make([]string, history.NumCauses)...)
	}
	spent := query.TTFTByCause(h, timed)
	for _, c := range causeOrder {
		if spent[c] == 0 && spent[history.Unknown] > 0 {
			record = append(record, "") // it may be in the unknown part
		} else {
			record = append(record, Number(spent[c]).plain())
		}
	}
	return record
}
