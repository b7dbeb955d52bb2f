package workload

import (
	"fmt"

	"github.com/kvreel/kvreel/recorder/input"
	"github.com/kvreel/kvreel/recorder/internal/room"
)

// What a workload is reckoned to take.
const (
	bytesPerRequest = 200
	bytesPerHashID  = 8
	// A workload may take a third of the memory. The rest is for the collector, and for the job that uses it.
	memoryShare = 3
)

// memory is a variable for the tests.
var memory = room.Bytes

// checkSize refuses a workload of this size, with textBytes of names, if it is past a limit or would not fit.
func checkSize(requests, hashIDs, textBytes float64) error {
	const always = 64 << 20
	switch bytes := requests*bytesPerRequest + hashIDs*bytesPerHashID + textBytes; {
	case requests > MaxRequests:
		return fmt.Errorf("%w: more than %d requests", input.ErrLimit, MaxRequests)
	case hashIDs > MaxHashIDs:
		return fmt.Errorf("%w: more than %d hash ids", input.ErrLimit, MaxHashIDs)
	case bytes > always && bytes*memoryShare > memory():
		return fmt.Errorf("%w: %.0f requests with %.0f hash ids need more than the %.1f GB of memory here",
			input.ErrLimit, requests, hashIDs, max(memory(), 0)/1e9)
	}
	return nil
}
