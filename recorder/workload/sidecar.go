package workload

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/kvreel/kvreel/recorder/input"
)

// SidecarFile is the trace in a ReplayServe fixture folder.
const SidecarFile = "sidecar.jsonl"

// sidecar is ReplayServe's format, which gives the tokens of each hash block.
var sidecar = format{
	name:   "sidecar",
	marks:  []string{"input_length", "output_length", "block_token_counts"},
	unit:   "s",
	time:   []string{"timestamp"},
	input:  []string{"input_length"},
	output: []string{"output_length"},
	id:     []string{"request_id"},
	hashes: []string{"hash_ids"},
	row:    readTokenCounts,
	finish: dropEvenCounts,
}

func readTokenCounts(_ *reader, row input.Row, r *Request) error {
	column := row.Get("block_token_counts")
	r.TokenCounts = make([]int32, 0, len(r.HashIDs))
	for item := range column.Items() {
		n, err := tokensOf(item)
		if err != nil {
			return err
		}
		r.TokenCounts = append(r.TokenCounts, int32(n))
		if r.HashedTokens += n; r.HashedTokens > r.InputLength {
			break
		}
	}
	switch {
	case r.HashedTokens != r.InputLength:
		return column.Errorf("does not add up to input_length")
	case len(r.TokenCounts) != len(r.HashIDs):
		return column.Errorf("does not have one count for each of hash_ids")
	}
	return nil
}

// dropEvenCounts takes the largest count as the hash block size, and forgets the counts that follow from it.
func dropEvenCounts(rd *reader) {
	w := rd.w
	for i := range w.Requests {
		if counts := w.Requests[i].TokenCounts; len(counts) > 0 {
			w.HashBlockSize = max(w.HashBlockSize, int(slices.Max(counts)))
		}
	}
	for i := range w.Requests {
		r := &w.Requests[i]
		short := slices.IndexFunc(r.TokenCounts, func(n int32) bool { return int(n) != w.HashBlockSize })
		if short < 0 || short == len(r.TokenCounts)-1 {
			r.TokenCounts = nil
		}
	}
	if size := rd.options.HashBlockSize; size != 0 && size != w.HashBlockSize {
		w.notef("the file gives each block's tokens, so the hash block size of %d is not used", size)
	}
}

// readEngineFile returns the settings that a fixture folder's engine.json holds, or nil if it has none.
func readEngineFile(folder string) (json.RawMessage, error) {
	f, err := input.Open(filepath.Join(folder, "engine.json"))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer f.Close()
	if !bytes.HasPrefix(bytes.TrimSpace(f.Peek(input.MaxPeekBytes)), []byte("{")) {
		return nil, &input.Error{File: f.Name, Err: errors.New("expected a JSON object of engine settings")}
	}
	table, err := f.Table(func(input.Row) bool { return true })
	if err != nil {
		return nil, err
	}
	return plainConfig(table.Header)
}
