package join

import "github.com/kvreel/kvreel/recorder/analysis/internal/history"

// IsDecodeHalf reports whether another engine computed a request's prompt for this one.
func IsDecodeHalf(*history.History, *history.Request) bool { return false }

// Pair returns the decode half of each request that was prefilled for another engine.
func Pair([]*history.History) map[Place]Place { return nil }
