package workload

import "github.com/kvreel/kvreel/recorder/input"

// bailian is the format of Alibaba's Qwen-Bailian usage traces (Wang et al., ATC 2025).
// An id depends on its own block's tokens only; Index chains them.
var bailian = format{
	name:      "bailian",
	marks:     []string{"chat_id", "input_length", "output_length"},
	unit:      "s",
	blockSize: 16,
	time:      []string{"timestamp"},
	input:     []string{"input_length"},
	output:    []string{"output_length"},
	id:        []string{"chat_id"},
	hashes:    []string{"hash_ids"},
	row:       noteParent,
	finish:    findRoots,
}

// noteParent keeps a request's parent in Session until findRoots replaces it. Roots have the parent -1.
func noteParent(_ *reader, row input.Row, r *Request) error {
	if parent := row.Get("parent_chat_id").Label(); parent != "-1" {
		r.Session = parent
	}
	return nil
}

// findRoots names each session after its first request, or after the earliest ancestor that the file mentions.
func findRoots(rd *reader) {
	parents := map[string]string{}
	for i := range rd.w.Requests {
		if r := &rd.w.Requests[i]; r.Session != "" && r.ID != "" {
			parents[r.ID] = r.Session
		}
	}
	roots := map[string]string{}
	for i := range rd.w.Requests {
		r := &rd.w.Requests[i]
		root, path := r.ID, []string(nil)
		for parents[root] != "" {
			parent := parents[root]
			delete(parents, root) // no link is followed twice, so a cycle ends
			root, path = parent, append(path, root)
		}
		if known, ok := roots[root]; ok {
			root = known
		}
		for _, id := range path {
			roots[id] = root
		}
		r.Session = root
	}
}
