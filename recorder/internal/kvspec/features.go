package kvspec

// Dense is the retention interval with which window and Mamba groups cache every block: vLLM's None.
const Dense = -1

// MaxDrafts is the most drafts in one decode that are simulated.
const MaxDrafts = 1024

// Speculation is what the scheduler knows of a drafter. The zero value is none.
type Speculation struct {
	Drafts    int // tokens proposed for each decode
	Lookahead int // slots past a step's tokens, for the drafter's own KV
	// PrefillLookahead is the prompt tokens past a chunk that the drafter reads, and HashLookahead those past a block
	// that its identity covers.
	PrefillLookahead, HashLookahead int
	InputSlots                      int // of a step's token budget, that the drafter takes for each request
}

// HitAlignment returns the grid of tokens on which a prefix hit ends, and whether that may be within a block.
// It may only where Mamba blocks are larger than an identity, and no window's are.
func HitAlignment(groups []Group, identitySize int) (tokens int, partial bool) {
	tokens, allowed := identitySize, true
	for _, g := range groups {
		tokens = LCM(tokens, g.BlockSize)
		if g.BlockSize > identitySize {
			partial = partial || g.Kind == Mamba
			allowed = allowed && (g.Kind == Mamba || g.Kind == FullAttention)
		}
	}
	if partial && allowed {
		return identitySize, true
	}
	return tokens, false
}

// LCM returns the least common multiple of two positive sizes.
func LCM(a, b int) int { return a / GCD(a, b) * b }

// GCD returns the greatest common divisor of two sizes.
func GCD(a, b int) int {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}
