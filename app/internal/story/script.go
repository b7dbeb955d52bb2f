package story

// Script is all that decides the playground's recording.
type Script struct {
	Blocks int    // usable ones
	Sent   []Sent // in time order
}

// Sent is a prompt, and when it arrives.
type Sent struct {
	Prompt string
	At     float64
}
