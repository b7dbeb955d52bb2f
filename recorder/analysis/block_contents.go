package analysis

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/digits"
)

// BlockContents says what a block of the pool holds, as in "16 tokens" or "528 tokens or one Mamba state". The header's
// block size is that of an identity, which in a hybrid model need not be any block's.
func BlockContents(h *event.Header) string {
	var sizes []string
	mamba := false
	for _, g := range h.Groups {
		if g.Kind == "mamba" {
			mamba = true
		} else if size := digits.Count(g.BlockSize); !slices.Contains(sizes, size) {
			sizes = append(sizes, size)
		}
	}
	switch tokens := strings.Join(sizes, " or ") + " tokens"; {
	case len(h.Groups) == 0:
		return digits.Plural(h.Settings.BlockSize, "token")
	case !mamba:
		return tokens
	case len(sizes) > 0:
		return tokens + " or one Mamba state"
	}
	return "one Mamba state"
}
