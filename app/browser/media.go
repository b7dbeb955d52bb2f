//go:build js

package browser

import (
	"errors"
	"fmt"
	"syscall/js"

	"github.com/kvreel/kvreel/app/internal/clip"
	"github.com/kvreel/kvreel/app/webm"
)

// SavePNG offers the canvas as a download.
func (c *Canvas) SavePNG(name string) {
	var save js.Func
	save = js.FuncOf(func(_ js.Value, args []js.Value) any {
		Save(name, args[0])
		save.Release()
		return nil
	})
	c.Element.Call("toBlob", save, "image/png")
}

// FilmRate is the frames in a second of a clip.
const FilmRate = clip.Rate

// Film encodes a canvas frame by frame. Unlike recording it in real time, that loses nothing on a slow machine.
type Film struct {
	*Canvas
	Added int // frames

	encoder js.Value
	release func()
	video   webm.Video
	body    BlobWriter // of the file

	rgba, planes []byte // of the latest frame
	planesInJS   js.Value
}

// NewFilm returns a blank canvas of that size, which must be even, and its encoder. It waits for the browser.
func NewFilm(width, height float64) (*Film, error) {
	class := global.Get("VideoEncoder")
	if !class.Truthy() {
		return nil, errors.New("this browser cannot encode video here: it needs WebCodecs, and a page on https, localhost or disk")
	}
	element, pixels := global.Get("document").Call("createElement", "canvas"), int(width*height)
	element.Call("getContext", "2d", map[string]any{"willReadFrequently": true})
	f := &Film{Canvas: NewCanvas(element), rgba: make([]byte, 4*pixels), planes: make([]byte, pixels*3/2), planesInJS: uint8Array.New(pixels * 3 / 2)}
	f.Resize(width, height, 1)
	output := js.FuncOf(func(_ js.Value, args []js.Value) any {
		data := uint8Array.New(args[0].Get("byteLength"))
		args[0].Call("copyTo", data)
		_, _ = f.body.Write(f.video.Add(webm.Frame{Data: FromJS(data), Key: args[0].Get("type").String() == "key"})) // a BlobWriter cannot fail
		return nil
	})
	f.encoder, f.release = class.New(map[string]any{"output": output, "error": ignore}), output.Release // Save reports a failure
	// VP9 loses nothing at a quantizer of 0. VP8 cannot be told its quantizer, and comes closest with a bit rate to spare.
	config := map[string]any{
		"codec": "vp09.00.31.08", "bitrateMode": "quantizer", "hardwareAcceleration": "prefer-software", "width": width, "height": height, "framerate": FilmRate,
	}
	f.video = webm.Video{Width: int(width), Height: int(height), Rate: FilmRate}
	answer, err := Await(class.Call("isConfigSupported", config))
	// A browser leaves out of its answer the keys that it does not know.
	f.video.VP9 = err == nil && answer.Get("supported").Truthy() && answer.Get("config").Get("bitrateMode").Equal(js.ValueOf("quantizer"))
	if !f.video.VP9 {
		config = map[string]any{"codec": "vp8", "bitrate": 100e6, "width": width, "height": height, "framerate": FilmRate}
	}
	f.encoder.Call("configure", config)
	return f, nil
}

// Busy reports whether the encoder should be left to catch up.
func (f *Film) Busy() bool { return f.encoder.Get("encodeQueueSize").Int() > 2 }

// Add takes what is on the canvas as the next frame, and reports whether the encoder still works.
func (f *Film) Add() bool {
	js.CopyBytesToGo(f.rgba, f.context.Call("getImageData", 0, 0, f.Area.W, f.Area.H).Get("data"))
	webm.ToI420(f.planes, f.rgba, int(f.Area.W))
	js.CopyBytesToJS(f.planesInJS, f.planes)
	frame := global.Get("VideoFrame").New(f.planesInJS, map[string]any{
		"format": "I420", "codedWidth": f.Area.W, "codedHeight": f.Area.H, "timestamp": f.Added * 1e6 / FilmRate, "duration": 1e6 / FilmRate,
		// Chromium marks VP9's matrix after the primaries given here, and ffmpeg believes that mark. The file has the true primaries.
		"colorSpace": map[string]any{"matrix": "smpte170m", "fullRange": false, "transfer": "smpte170m", "primaries": "smpte170m"},
	})
	defer frame.Call("close")
	options := map[string]any{"keyFrame": f.Added%(4*FilmRate) == 0, "vp9": map[string]any{"quantizer": 0}}
	f.Added++
	return Try(func() { f.encoder.Call("encode", frame, options) }) == nil
}

// Discard frees the encoder of a clip that will not be saved.
func (f *Film) Discard() {
	_ = Try(func() { f.encoder.Call("close") }) // one that has failed is closed already
	f.release()
}

// Save waits for the last frame, and offers the clip as a download.
func (f *Film) Save(name string) error {
	defer f.release()
	if _, err := Await(f.encoder.Call("flush")); err != nil {
		return fmt.Errorf("the browser could not encode the clip (%w)", err)
	}
	f.encoder.Call("close")
	head, tail := f.video.End()
	Save(name, global.Get("Blob").New([]any{ToJS(head), f.body.Blob(""), ToJS(tail)}, map[string]any{"type": "video/webm"}))
	return nil
}
