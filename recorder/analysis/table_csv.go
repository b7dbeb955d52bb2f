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

// csvCauses are the causes that have a column. Scripts may count columns, so a KV transfer is among the blocked time. A row
// is one engine's part of a request, and has no hand-over.
var csvCauses = causeOrder[:slices.Index(causeOrder[:], history.HandOver)]

// WriteCSV writes the requests that a query picks: each Row, the client's timings, the time to first token by
// cause, the name, the trace id, the salt and the adapter. An unknown figure is an empty cell.
func (a *Analysis) WriteCSV(w io.Writer, q TableQuery) error {
	a.folder.SettleClients()
	keys, _, _ := a.pick(q)
	return writeCSV(w, query.Alone(a.history), keys, nil, nil)
}

// writeCSV writes some requests. If there are more columns, cells gives a request's values of them.
func writeCSV(w io.Writer, views query.Views, keys []sortKey, more []string, cells func(sortKey) []string) error {
	out := csv.NewWriter(w)
	record := slices.Concat([]string{"id", "client_id", "label", "status", "start_utc"}, SortKeys(),
		[]string{"client_ttft_s", "client_tpot_s", "client_e2e_s"})
	for _, c := range csvCauses {
		record = append(record, fmt.Sprintf("ttft_%s_s", causes[c].public))
	}
	// Scripts may count columns, so a new one goes last.
	record = slices.Concat(record, []string{"name"}, more, []string{"trace_id", "salt", "lora", "lora_name"})
	if err := out.Write(record); err != nil {
		return err
	}
	for _, k := range keys {
		row := rowOf(views[k.file], k.id)
		record = appendRequest(record[:0], views[k.file], k.id, &row)
		if cells != nil {
			record = append(record, cells(k)...)
		}
		record = append(record, safe.Cell(row.TraceID), row.Salt.plain(), row.LoRA.plain(), safe.Cell(row.LoRAName))
		if err := out.Write(record); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}

func appendRequest(record []string, v query.View, id history.Ref, row *Row) []string {
	r := v.Request(id)
	record = append(record, safe.Cell(row.ID), safe.Cell(row.ClientID), safe.Cell(row.Label), safe.Cell(row.Status), wording.UTC(v.History, row.Start))
	for _, c := range columns {
		record = append(record, c.of(row).plain())
	}
	if r.Client == nil {
		record = append(record, "", "", "")
	} else {
		record = append(record, digits.Plain(r.Client.TTFT()), digits.Plain(r.Client.TPOT()), digits.Plain(r.Client.E2E()))
	}
	record = appendCauses(v.History, record, query.Timed{Ref: id, TTFT: float64(row.TTFT)})
	return append(record, safe.Cell(row.Name))
}

func appendCauses(h *history.History, record []string, timed query.Timed) []string {
	if !query.Known(timed.TTFT) {
		return append(record, make([]string, len(csvCauses))...)
	}
	spent := query.TTFTByCause(h, timed)
	spent[history.Blocked] += spent[history.Transfer]
	for _, c := range csvCauses {
		if spent[c] == 0 && spent[history.Unknown] > 0 {
			record = append(record, "") // it may be in the unknown part
		} else {
			record = append(record, Number(spent[c]).plain())
		}
	}
	return record
}
