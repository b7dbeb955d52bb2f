//go:build js

// Worker is the WebAssembly program of the viewer's Web Worker. The page fetches it after its own, and plays without it.
package main

import (
	"runtime"
	"runtime/debug"

	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/work"
)

// ballast is never touched, so it takes no real memory. It spaces out collections while the heap is small.
var ballast = make([]byte, 8<<20)

func main() {
	// WebAssembly never gives memory back, and an analysis holds few pointers, so collecting often costs little.
	debug.SetGCPercent(10)
	browser.Serve(new(work.Service))
	runtime.KeepAlive(ballast)
}
