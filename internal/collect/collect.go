// Package collect tunes the garbage collector for a command, unless the user has set GOGC.
package collect

import (
	"os"
	"runtime"
	"runtime/debug"
	"sync"
)

// firstPercent puts the first collection at a heap of 40 MB, which a long run reaches anyway. Go has it at 4 MB for each 100.
const firstPercent = 1000

// postponed is the percentage that the first collection is to bring back, while one is awaited.
var postponed struct {
	sync.Mutex
	awaited bool
	usual   int
}

// Postpone puts off the first collection, unless GOGC is set. Those that follow are as usual. A short run would otherwise
// collect half a dozen times while its heap grows, and free next to nothing.
func Postpone() {
	if os.Getenv("GOGC") != "" {
		return
	}
	postponed.Lock()
	defer postponed.Unlock()
	if postponed.awaited {
		return
	}
	postponed.awaited, postponed.usual = true, debug.SetGCPercent(firstPercent)
	runtime.AddCleanup(new([64]byte), func(struct{}) { resume() }, struct{}{}) // smaller objects may share a slot
}

// resume ends a postponement, if there is one.
func resume() {
	postponed.Lock()
	defer postponed.Unlock()
	if postponed.awaited {
		postponed.awaited = false
		debug.SetGCPercent(postponed.usual)
	}
}

// At collects whenever the heap has grown by that percentage, until undo is called, unless GOGC is set. It ends a
// postponement, whose first collection would otherwise bring back the usual percentage.
func At(percent int) (undo func()) {
	if os.Getenv("GOGC") != "" {
		return func() {}
	}
	resume()
	usual := debug.SetGCPercent(percent)
	return func() { debug.SetGCPercent(usual) }
}
