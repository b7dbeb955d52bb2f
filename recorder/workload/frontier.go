package workload

import "github.com/kvreel/kvreel/recorder/input"

// frontier is the Frontier simulator's format: Vidur's, with sessions and block ids. The block size is not in the file.
var frontier = format{
	name:      "frontier",
	marks:     []string{"num_prefill_tokens", "num_decode_tokens", "block_hash_ids"},
	unit:      "s",
	blockSize: 16,
	time:      vidur.time,
	input:     vidur.input,
	output:    vidur.output,
	session:   []string{"session_id"},
	hashes:    []string{"block_hash_ids"},
	row:       raiseToOneToken,
}

// private is the JSON Lines twin of a Frontier trace, which normalize reads and writes.
var private = format{
	name:      "private",
	marks:     []string{"input_length", "output_length", "runtime_block_ids"},
	unit:      "s",
	blockSize: 16,
	time:      []string{"arrived_at"},
	input:     []string{"input_length"},
	output:    []string{"output_length"},
	session:   []string{"session_id"},
	hashes:    []string{"runtime_block_ids"},
	row:       raiseToOneToken,
}

// raiseToOneToken does what Frontier's own reader does with a length of 0.
func raiseToOneToken(rd *reader, _ input.Row, r *Request) error {
	if !rd.options.AsWritten && (r.InputLength == 0 || r.OutputLength == 0) {
		r.InputLength, r.OutputLength = max(r.InputLength, 1), max(r.OutputLength, 1)
		rd.raised++
	}
	return nil
}
