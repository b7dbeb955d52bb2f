package query

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

// vLLM makes a request's id from its client's: "chatcmpl-" or "cmpl-" before it, the index of a completion's prompt
// after it, then eight random digits. With n above 1, each child has its own index and "_" in front of all that.
var (
	childIndex   = regexp.MustCompile(`^\d+_`)
	randomSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)
	promptIndex  = regexp.MustCompile(`-\d+$`)
)

// addedByVLLM reports whether the engine's id is what vLLM makes of the id that a client sent or was answered with.
func addedByVLLM(engine, id string) bool {
	if id == "" || !strings.Contains(engine, id) {
		return false
	}
	parent := childIndex.ReplaceAllString(engine, "")
	for _, shown := range []string{parent, randomSuffix.ReplaceAllString(parent, ""), randomSuffix.ReplaceAllString(engine, "")} {
		if shown == id || shown == "chatcmpl-"+id {
			return true
		}
		if all := promptIndex.ReplaceAllString(shown, ""); strings.HasPrefix(shown, "cmpl-") && (all == id || all == "cmpl-"+id) {
			return true
		}
	}
	return false
}

// Find returns the handles of the requests that an id names. The first kind of match that any request has decides.
func Find(h *history.History, id string) []int {
	var byClient, byEngine, derived, containing []int
	lower := strings.ToLower(id)
	for _, r := range h.Within(history.Range{}) {
		switch {
		case r.Client != nil && r.Client.ID == id:
			byClient = append(byClient, r.Handle)
		case r.ID == id || history.Name(r.Handle, r.ID) == id:
			byEngine = append(byEngine, r.Handle)
		case addedByVLLM(r.ID, id):
			derived = append(derived, r.Handle)
		case Matches(r, lower):
			containing = append(containing, r.Handle)
		}
	}
	if exact := slices.Concat(byClient, byEngine); len(exact) > 0 {
		return exact
	}
	if len(derived) > 0 {
		return derived
	}
	if handle, err := strconv.Atoi(strings.TrimPrefix(id, "r-")); err == nil && h.Handles.Get(handle) != 0 {
		return []int{handle}
	}
	return containing
}

// Matches reports whether one of r's ids, its name or its label contains a text in lower case.
func Matches(r *history.Request, lower string) bool {
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), lower) }
	return has(r.ID) || has(history.Name(r.Handle, r.ID)) || (r.Client != nil && (has(r.Client.ID) || has(r.Client.Label)))
}
