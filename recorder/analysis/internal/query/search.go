package query

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/internal/traceid"
)

// vLLM makes a request's id from its client's: "chatcmpl-" or "cmpl-" before it, the index of a completion's prompt
// after it, then eight random digits. With n above 1, each child has its own index and "_" in front of all that.
var (
	childIndex   = regexp.MustCompile(`^\d+_`)
	randomSuffix = regexp.MustCompile(`-[0-9a-f]{8}$`)
	promptIndex  = regexp.MustCompile(`-\d{1,7}$`) // eight digits are a random suffix
)

// addedByVLLM reports whether the engine's id is what vLLM makes of an id: of one that a client sent or was answered with,
// or else of one that names a single prompt of a completion, which no client sees.
func addedByVLLM(engine, id string) (clients, prompts bool) {
	if id == "" || !strings.Contains(engine, id) {
		return false, false
	}
	parent := childIndex.ReplaceAllString(engine, "")
	for _, shown := range []string{parent, randomSuffix.ReplaceAllString(parent, ""), randomSuffix.ReplaceAllString(engine, "")} {
		prefix := "chatcmpl-"
		if strings.HasPrefix(shown, "cmpl-") {
			prompts = prompts || shown == id
			prefix, shown = "cmpl-", promptIndex.ReplaceAllString(shown, "")
		}
		clients = clients || shown == id || shown == prefix+id
	}
	return clients, prompts
}

// Find returns the handles of the requests that an id names. The first kind of match that any request has decides.
func Find(h *history.History, id string) []int {
	handles, _ := FindBest(h, id)
	return handles
}

// Containing is the last kind of match: the id is only a part of the request's.
const Containing = 4

// FindBest is Find, and also gives the kind of match. The lower that is, the closer the match.
func FindBest(h *history.History, id string) (handles []int, kind int) {
	var ofTrace, byClient, byEngine, derived, byPrompt, containing []int
	lower, trace := strings.ToLower(id), traceid.FromUser(id)
	for _, r := range h.Within(history.Range{}) {
		clients, prompts := addedByVLLM(r.ID, id)
		switch {
		case isOfTrace(r, trace):
			ofTrace = append(ofTrace, r.Handle)
		case r.Client != nil && r.Client.ID == id:
			byClient = append(byClient, r.Handle)
		case r.ID == id || history.Name(r.Handle, r.ID) == id:
			byEngine = append(byEngine, r.Handle)
		case clients:
			derived = append(derived, r.Handle)
		case prompts:
			byPrompt = append(byPrompt, r.Handle)
		case Matches(r, lower):
			containing = append(containing, r.Handle)
		}
	}
	var byHandle []int
	if handle, err := strconv.Atoi(strings.TrimPrefix(id, "r-")); err == nil && h.Handles.Get(handle) != 0 {
		byHandle = []int{handle}
	}
	for kind, handles = range [][]int{slices.Concat(ofTrace, byClient, byEngine), derived, byPrompt, byHandle, Containing: containing} {
		if len(handles) > 0 {
			break
		}
	}
	return handles, kind
}

// Matches reports whether one of r's ids, its name or its label contains a text in lower case.
func Matches(r *history.Request, lower string) bool {
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), lower) }
	return has(r.ID) || has(history.Name(r.Handle, r.ID)) || (r.Client != nil && (has(r.Client.ID) || has(r.Client.Label)))
}

func isOfTrace(r *history.Request, trace string) bool { return trace != "" && r.TraceID == trace }

// LacksTraces reports whether a search is a trace id, and no request has one.
func (all Views) LacksTraces(search string) bool {
	if traceid.FromUser(search) == "" {
		return false
	}
	for _, v := range all {
		for _, r := range v.Within(history.Range{}) {
			if r.TraceID != "" {
				return false
			}
		}
	}
	return true
}
