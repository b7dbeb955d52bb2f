package excerpt

// Needs is what the prompts of a range, in one file or in all those of a run, need of the past.
type Needs struct{}

// Scan reads the files of a run, or a single one, and returns what their prompts between two times need.
func Scan(paths []string, from, to float64) (*Needs, error) { return &Needs{}, nil }
