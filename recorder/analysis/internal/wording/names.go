// Package wording writes the sentences that explain the records of a history.History to a reader.
package wording

import (
	"fmt"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// Name returns what sentences call a request.
func Name(h *history.History, id history.Ref) string {
	if id == 0 {
		return "a request that is not in the recording"
	}
	r := h.Outline(id)
	if id < 0 {
		return history.Name(r.Handle, r.ID) + " (before the recording)"
	}
	return history.Name(r.Handle, r.ID)
}

// MaxParties is how many responsible requests a part names.
const MaxParties = 3

// Names lists the first few of some requests.
func Names(h *history.History, ids []history.Ref, priorities bool) string {
	var names []string
	for _, id := range ids[:min(len(ids), MaxParties)] {
		names = append(names, Name(h, id))
		if priorities {
			names[len(names)-1] += fmt.Sprintf(" (priority %d)", h.Request(id).Priority)
		}
	}
	if len(ids) > MaxParties {
		names = append(names, digits.Plural(len(ids)-MaxParties, "other"))
	}
	return joinWithAnd(names)
}

func joinWithAnd(names []string) string {
	if n := len(names); n > 1 {
		return strings.Join(names[:n-1], ", ") + " and " + names[n-1]
	}
	return strings.Join(names, "")
}
