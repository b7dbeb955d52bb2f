package workload

// burstGPT is the format of BurstGPT (Wang et al., KDD 2025). Its failed requests have no response tokens.
var burstGPT = format{
	name:    "burstgpt",
	marks:   []string{"Request tokens", "Response tokens"},
	unit:    "s",
	time:    []string{"Timestamp"},
	input:   []string{"Request tokens"},
	output:  []string{"Response tokens"},
	session: []string{"Session ID"},
}
