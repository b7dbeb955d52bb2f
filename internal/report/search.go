package report

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// CheckSearch fails if a search finds no request of a range in any of the runs.
func CheckSearch(runs []*Run, o Options) error {
	var hints []string
	for _, run := range runs {
		table := run.Requests(analysis.TableQuery{Range: o.Within, Search: o.Search, Limit: 1})
		if table.Total > 0 {
			return nil
		}
		hints = append(hints, table.Hint)
	}
	const takes = "It takes a part of an id, a trace id, or a row of a breakdown, such as salt=3, lora=NAME or priority=1."
	return fmt.Errorf("--search %.80q finds no request. %s", o.Search, cmp.Or(commonHint(hints), takes))
}

// searchHint returns why a run cannot have a request with an id, or "".
func (r *Run) searchHint(id string) string {
	return r.Requests(analysis.TableQuery{Search: id, Limit: 1}).Hint
}

// commonHint returns the first of several runs' hints, or "" if any run has none.
func commonHint(hints []string) string {
	if len(hints) == 0 || slices.Contains(hints, "") {
		return ""
	}
	return hints[0]
}

// notFound is the error for an id that names no request. The hint may be empty.
func notFound(id, hint, remedy string) error {
	if hint != "" {
		return fmt.Errorf("no request has the id %.80q. %s", id, hint)
	}
	return fmt.Errorf("no request has the id %.80q; %s", id, remedy)
}
