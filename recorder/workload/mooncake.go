package workload

// mooncake is the format of the traces published with Mooncake (Qin et al., FAST 2025).
var mooncake = format{
	name:      "mooncake",
	marks:     []string{"input_length", "output_length"},
	unit:      "ms",
	blockSize: 512,
	time:      []string{"timestamp"},
	input:     []string{"input_length"},
	output:    []string{"output_length"},
	session:   []string{"session_id"},
	hashes:    []string{"hash_ids"},
}
