//go:build js

// Wasm is the WebAssembly program of the viewer's page. That of its worker is in the folder below.
package main

import (
	"runtime"

	"github.com/kvreel/kvreel/app"
)

// ballast is never touched, so it takes no real memory. It spaces out collections while the heap is small.
var ballast = make([]byte, 8<<20)

func main() {
	app.Run()
	runtime.KeepAlive(ballast)
}
