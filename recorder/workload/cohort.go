package workload

// FormatCohort is the format of the cohort file that profile writes.
const FormatCohort = "cohort"

var cohort = format{
	name:      FormatCohort,
	marks:     []string{"arrival_s", "input_tokens", "output_tokens"},
	unit:      "s",
	blockSize: 16,
	time:      []string{"arrival_s"},
	input:     []string{"input_tokens"},
	output:    []string{"output_tokens"},
	id:        []string{"row_id"},
	hashes:    []string{"hash_ids"},
}
