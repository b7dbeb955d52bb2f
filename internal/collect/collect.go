// Package collect tunes the garbage collector for commands that are often over in a moment.
package collect

import (
	"os"
	"runtime"
	"runtime/debug"
)

// firstPercent puts the first collection at a heap of 40 MB, which a long run reaches anyway. Go has it at 4 MB for each 100.
const firstPercent = 1000

// Postpone puts off the first collection, unless GOGC is set. Those that follow are as usual. A short run would otherwise
// collect half a dozen times while its heap grows, and free next to nothing.
func Postpone() {
	if os.Getenv("GOGC") != "" {
		return
	}
	usual := debug.SetGCPercent(firstPercent)
	if usual == firstPercent { // an earlier call is still to restore it
		return
	}
	runtime.AddCleanup(new([64]byte), func(percent int) { debug.SetGCPercent(percent) }, usual) // smaller objects may share a slot
}
