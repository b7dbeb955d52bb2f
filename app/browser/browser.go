//go:build js

// Package browser wraps the few browser facilities that the viewer needs beyond go-app: canvases, files, fetch and
// workers. Functions that wait must not be called from a JavaScript callback.
package browser

import (
	"errors"
	"fmt"
	"syscall/js"
)

var (
	global     = js.Global()
	uint8Array = global.Get("Uint8Array")
)

// Await waits for a promise.
func Await(promise js.Value) (js.Value, error) {
	type outcome struct {
		value js.Value
		err   error
	}
	settled := make(chan outcome, 1)
	resolve := js.FuncOf(func(_ js.Value, args []js.Value) any {
		settled <- outcome{value: args[0]}
		return nil
	})
	defer resolve.Release()
	reject := js.FuncOf(func(_ js.Value, args []js.Value) any {
		settled <- outcome{err: errors.New(global.Call("String", args[0]).String())}
		return nil
	})
	defer reject.Release()
	promise.Call("then", resolve, reject)
	result := <-settled
	return result.value, result.err
}

// Try returns what a JavaScript call inside f throws.
func Try(f func()) (err error) {
	defer func() {
		if thrown := recover(); thrown != nil {
			var ok bool
			if err, ok = thrown.(js.Error); !ok {
				panic(thrown)
			}
		}
	}()
	f()
	return nil
}

// Listen calls handle for each event of that name, until stop is called. The handler may prevent the default.
func Listen(target js.Value, name string, handle func(event js.Value)) (stop func()) {
	listener := js.FuncOf(func(_ js.Value, args []js.Value) any {
		handle(args[0])
		return nil
	})
	target.Call("addEventListener", name, listener, map[string]any{"passive": false})
	return func() {
		target.Call("removeEventListener", name, listener)
		listener.Release()
	}
}

// ToJS copies bytes into a Uint8Array.
func ToJS(data []byte) js.Value {
	array := uint8Array.New(len(data))
	js.CopyBytesToJS(array, data)
	return array
}

// FromJS copies a Uint8Array.
func FromJS(array js.Value) []byte {
	data := make([]byte, array.Length())
	js.CopyBytesToGo(data, array)
	return data
}

// BlobWriter collects a file outside Go's memory. The zero value is empty.
type BlobWriter struct {
	parts []any
	held  []byte
}

func (w *BlobWriter) Write(p []byte) (int, error) {
	if w.held = append(w.held, p...); len(w.held) >= 1<<20 {
		w.parts, w.held = append(w.parts, ToJS(w.held)), w.held[:0]
	}
	return len(p), nil
}

// Blob returns all that was written.
func (w *BlobWriter) Blob(mediaType string) js.Value {
	return global.Get("Blob").New(append(w.parts, ToJS(w.held)), map[string]any{"type": mediaType})
}

// Save offers a Blob as a download.
func Save(name string, blob js.Value) {
	const keepMillis = 60_000 // the download must have begun before its URL is revoked
	urls := global.Get("URL")
	link := global.Get("document").Call("createElement", "a")
	link.Set("href", urls.Call("createObjectURL", blob))
	link.Set("download", name)
	link.Call("click")
	global.Call("setTimeout", urls.Get("revokeObjectURL").Call("bind", urls, link.Get("href")), keepMillis)
}

// Resolve returns a URL, which may be relative to the page, in full.
func Resolve(reference string) (full string, err error) {
	if Try(func() {
		full = global.Get("URL").New(reference, global.Get("location").Get("href")).Get("href").String()
	}) != nil {
		return "", fmt.Errorf("%q is not a URL", reference)
	}
	return full, nil
}
