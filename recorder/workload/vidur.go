package workload

// vidur is the Vidur simulator's format. Some of its tables have lengths and no times.
var vidur = format{
	name:    "vidur",
	marks:   []string{"num_prefill_tokens", "num_decode_tokens"},
	unit:    "s",
	time:    []string{"arrived_at"},
	input:   []string{"num_prefill_tokens"},
	output:  []string{"num_decode_tokens"},
	session: []string{"session_id"},
}
