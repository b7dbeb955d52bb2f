package workload

// mooncake is the format of the traces published with Mooncake (Qin et al., FAST 2025), and of NVIDIA's additions to it.
var mooncake = format{
	name:      "mooncake",
	marks:     []string{"input_length", "output_length"},
	unit:      "ms",
	blockSize: 512,
	time:      []string{"timestamp", "created_time"},
	input:     []string{"input_length"},
	output:    []string{"output_length"},
	session:   []string{"session_id"},
	hashes:    []string{"hash_ids"},
	delays:    true,
}

// dynamo is Mooncake's format under the other names that Dynamo accepts for the lengths.
var dynamo = format{
	name:      "dynamo",
	marks:     []string{"input_tokens", "output_tokens", "hash_ids"},
	unit:      mooncake.unit,
	blockSize: mooncake.blockSize,
	time:      mooncake.time,
	input:     []string{"input_tokens"},
	output:    []string{"output_tokens"},
	session:   mooncake.session,
	hashes:    mooncake.hashes,
	delays:    true,
}
