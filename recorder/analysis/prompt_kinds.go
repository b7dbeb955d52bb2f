package analysis

import "github.com/kvreel/kvreel/recorder/analysis/internal/findings"

// Kinds of finding about prompts, besides PartEarly.
const (
	SlidingHistory   = findings.SlidingHistory
	PromptsKeptApart = findings.PromptsKeptApart
	SparseRetention  = findings.SparseRetention
)
