package model

import (
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// TableRows is the length of a page of the request table.
const TableRows = 50

// TablePage is the page of the request table that the user has turned to.
type TablePage struct {
	page  int
	query analysis.TableQuery // whose page it is, with no offset
	ref   string
}

// TableQuery returns what the request table shows. Another range, search, order or recording starts on its first page.
func (m *Model) TableQuery() analysis.TableQuery {
	sort, descending := strings.CutPrefix(m.View.Sort, "-")
	q := analysis.TableQuery{Range: m.Within(), Search: m.View.Search, Sort: sort, Descending: descending, Limit: TableRows}
	if q == m.Table.query && m.Table.ref == m.tableRef() {
		q.Offset = m.Table.page * TableRows
	}
	return q
}

// forgetTablePage keeps a return to an earlier range, search or order from also returning to its page.
func (m *Model) forgetTablePage() {
	if m.Table.page > 0 && (m.Current() == nil || m.TableQuery().Offset == 0) {
		m.Table = TablePage{}
	}
}

// TurnTableTo shows a page of the request table, counted from 0.
func (m *Model) TurnTableTo(page int) {
	m.Table = TablePage{}
	m.Table = TablePage{page: max(page, 0), query: m.TableQuery(), ref: m.tableRef()}
}

// tableRef names what the table lists: one file, or all those of a run, whichever of them is current.
func (m *Model) tableRef() string {
	if m.ShowsFleet() {
		return "run of " + m.Run().Files[0].Ref
	}
	return m.Current().Ref
}
