package workload

// azure is the format of the Azure LLM inference traces of 2023 and 2024, whose times are dates.
var azure = format{
	name:   "azure",
	marks:  []string{"ContextTokens", "GeneratedTokens"},
	unit:   unitDate,
	time:   []string{"TIMESTAMP"},
	input:  []string{"ContextTokens"},
	output: []string{"GeneratedTokens"},
}
