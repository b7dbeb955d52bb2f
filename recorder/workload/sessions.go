package workload

import "slices"

// InferredSessions is the caveat that goes with a result that rests on inferred sessions.
const InferredSessions = "the workload names no sessions, so they are inferred from prompts that extend earlier ones; " +
	"real clients must send a session key, such as the X-Session-ID header, with every turn"

// Sessions returns a key for each request, which the turns of one conversation share. They are the workload's own if it
// names any. Otherwise they are inferred: a request is the next turn of the one whose whole prompt it repeats and extends.
func (w *Workload) Sessions() (keys []string, inferred bool) {
	keys = make([]string, len(w.Requests))
	inferred = !slices.ContainsFunc(w.Requests, func(r Request) bool { return r.Session != "" })
	tree := newPrefixTree(w)
	// By place: the most tokens that a next turn has repeated. Without this, every prompt that began with the same
	// system prompt would pass for the next turn of one that had little else.
	repeated := map[int]int{}
	for i := range w.Requests {
		r := &w.Requests[i]
		if keys[i] = r.Session; r.Session == "" {
			keys[i] = "request " + r.ID
		}
		if !inferred {
			continue
		}
		source, tokens := tree.add(i)
		if source < 0 || tokens <= repeated[source] {
			continue
		}
		// The last hash block of a prompt is not full, so a later prompt that extends it has another.
		if earlier := w.Requests[source].InputLength; tokens >= earlier-w.HashBlockSize && r.InputLength > earlier {
			keys[i], repeated[source] = keys[source], tokens
		}
	}
	return keys, inferred
}
