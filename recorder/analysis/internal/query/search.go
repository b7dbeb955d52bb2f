package query

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// Find returns the handles of the requests that an id names: the client's id, the engine's, a name such as "r-12" or
// a handle, in that order. Failing those, it returns all whose ids contain it.
func Find(h *history.History, id string) []int {
	var byClient, byEngine, containing []int
	for _, r := range h.Within(history.Range{}) {
		switch {
		case r.Client != nil && r.Client.ID == id:
			byClient = append(byClient, r.Handle)
		case r.ID == id || history.Name(r.Handle, r.ID) == id:
			byEngine = append(byEngine, r.Handle)
		case Matches(r, strings.ToLower(id)):
			containing = append(containing, r.Handle)
		}
	}
	if exact := slices.Concat(byClient, byEngine); len(exact) > 0 {
		return exact
	}
	if handle, err := strconv.Atoi(strings.TrimPrefix(id, "r-")); err == nil && h.Handles.Get(handle) != 0 {
		return []int{handle}
	}
	return containing
}

func Matches(r *history.Request, lower string) bool {
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), lower) }
	return has(r.ID) || has(history.Name(r.Handle, r.ID)) || (r.Client != nil && (has(r.Client.ID) || has(r.Client.Label)))
}
