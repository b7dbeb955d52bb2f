//go:build js

// Wasm is the viewer's WebAssembly program. The page and its worker both run it.
package main

import (
	"runtime"
	"runtime/debug"

	"github.com/kvreel/kvreel/app"
	"github.com/kvreel/kvreel/app/browser"
	"github.com/kvreel/kvreel/app/work"
)

// ballast is never touched, so it takes no real memory. It spaces out collections while the heap is small.
var ballast = make([]byte, 8<<20)

func main() {
	if browser.InWorker() {
		// WebAssembly never gives memory back, and an analysis holds few pointers, so collecting often costs little.
		debug.SetGCPercent(10)
		browser.Serve(new(work.Service))
	}
	app.Run()
	runtime.KeepAlive(ballast)
}
