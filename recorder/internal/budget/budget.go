// Package budget keeps simulations that run side by side within a share of the memory.
package budget

import (
	"context"
	"runtime"

	"golang.org/x/sync/semaphore"

	"github.com/kvreel/kvreel/recorder/internal/room"
	"github.com/kvreel/kvreel/recorder/sim"
)

// heapGrowth is how many times what is in use the heap grows to before it is collected.
const heapGrowth = 2

// Budget is memory that simulations take turns to use. Any goroutine may use it.
type Budget struct {
	bytes int64
	free  *semaphore.Weighted
}

// New returns half of the machine's memory, less what the program holds already.
func New() *Budget {
	var held runtime.MemStats
	runtime.ReadMemStats(&held)
	return of(room.Bytes()/2 - heapGrowth*float64(held.HeapAlloc))
}

func of(bytes float64) *Budget {
	n := int64(min(max(bytes, 1), 1<<60))
	return &Budget{n, semaphore.NewWeighted(n)}
}

// Take waits until a simulation that is not recorded fits beside those that are running. One that is larger than the
// whole budget runs alone. Its Index must be set. Call release when it has ended.
func (b *Budget) Take(ctx context.Context, s *sim.Simulation) (release func(), err error) {
	n := min(int64(heapGrowth*mostInUse(s)), b.bytes)
	if b.free.Acquire(ctx, n) != nil {
		return nil, context.Cause(ctx)
	}
	return func() { b.free.Release(n) }, nil
}
