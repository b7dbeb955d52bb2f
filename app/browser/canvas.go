//go:build js

package browser

import (
	"math"
	"strconv"
	"syscall/js"
	"unsafe"

	"github.com/kvreel/kvreel/app/paint"
)

// Canvas is a paint.Surface. Calls into JavaScript are what a frame costs, so it binds its methods once, and sets a
// colour or a font only when that changes.
type Canvas struct {
	Element js.Value
	Area    paint.Rect

	scale                                          float64
	context                                        js.Value
	fillRect, beginPath, lineTo, roundRect, fillIn js.Value
	stroke, fillText                               js.Value
	scratch                                        js.Value // a canvas with a pixel a block
	image, imageBytes                              js.Value
	imageWidth, imageHeight                        int
	styles
}

// styles is what the context was last given.
type styles struct {
	fillColour, strokeColour paint.Colour
	font                     paint.Font
	lineWidth                float64
}

// NewCanvas takes a canvas element, or makes one outside the page if element is undefined.
func NewCanvas(element js.Value) *Canvas {
	if element.IsUndefined() {
		element = global.Get("document").Call("createElement", "canvas")
	}
	context := element.Call("getContext", "2d")
	bind := func(method string) js.Value { return context.Get(method).Call("bind", context) }
	return &Canvas{
		Element: element, context: context, fillRect: bind("fillRect"), beginPath: bind("beginPath"), lineTo: bind("lineTo"),
		roundRect: bind("roundRect"), fillIn: bind("fill"), stroke: bind("stroke"), fillText: bind("fillText"),
	}
}

// Resize sets the size in CSS pixels and the device pixels in each. It clears the canvas.
func (c *Canvas) Resize(width, height, scale float64) {
	c.Area, c.scale = paint.Rect{W: width, H: height}, scale
	c.Element.Set("width", math.Round(width*scale))
	c.Element.Set("height", math.Round(height*scale))
	c.context.Call("scale", scale, scale)
	c.context.Set("textBaseline", "middle")
	c.context.Set("lineJoin", "round")
	c.context.Set("lineCap", "round")
	c.styles = styles{font: paint.Font{Align: 255}}
}

// Clear makes the canvas transparent.
func (c *Canvas) Clear() { c.context.Call("clearRect", 0, 0, c.Area.W+1, c.Area.H+1) }

// Scale implements paint.Surface.
func (c *Canvas) Scale() float64 { return c.scale }

const mostRemembered = 8192

var (
	cssColours = map[paint.Colour]js.Value{}
	cssFonts   = map[paint.Font]js.Value{}
	widths     = map[measured]float64{}
	aligns     = [...]js.Value{js.ValueOf("left"), js.ValueOf("center"), js.ValueOf("right")}
)

type measured struct {
	text string
	size float64
	bold bool
}

func remember[K comparable, V any](cache map[K]V, key K, compute func() V) V {
	value, ok := cache[key]
	if !ok {
		if len(cache) == mostRemembered {
			clear(cache)
		}
		value = compute()
		cache[key] = value
	}
	return value
}

func (c *Canvas) setColour(property string, current *paint.Colour, colour paint.Colour) {
	if *current != colour || colour == 0 {
		*current = colour
		c.context.Set(property, remember(cssColours, colour, func() js.Value { return js.ValueOf(colour.CSS()) }))
	}
}

func (c *Canvas) setFont(font paint.Font) {
	font.Size = math.Round(font.Size*2) / 2 // each new size costs the browser a font lookup
	if font.Size == c.font.Size && font.Bold == c.font.Bold {
		return
	}
	c.font.Size, c.font.Bold = font.Size, font.Bold
	c.context.Set("font", remember(cssFonts, paint.Font{Size: font.Size, Bold: font.Bold}, func() js.Value {
		weight := "400 "
		if font.Bold {
			weight = "650 "
		}
		return js.ValueOf(weight + strconv.FormatFloat(font.Size, 'f', 1, 64) + "px Inter, system-ui, sans-serif")
	}))
}

func (c *Canvas) outline(colour paint.Colour, width float64) {
	if c.setColour("strokeStyle", &c.strokeColour, colour); width != c.lineWidth {
		c.lineWidth = width
		c.context.Set("lineWidth", width)
	}
	c.stroke.Invoke()
}

// Fill implements paint.Surface.
func (c *Canvas) Fill(r paint.Rect, colour paint.Colour) {
	if r.W > 0 && r.H > 0 {
		c.setColour("fillStyle", &c.fillColour, colour)
		c.fillRect.Invoke(r.X, r.Y, r.W, r.H)
	}
}

// Box implements paint.Surface.
func (c *Canvas) Box(r paint.Rect, radius float64, fill, outline paint.Colour, width float64) {
	c.beginPath.Invoke()
	c.roundRect.Invoke(r.X+width/2, r.Y+width/2, r.W-width, r.H-width, max(radius, 0))
	if fill != 0 {
		c.setColour("fillStyle", &c.fillColour, fill)
		c.fillIn.Invoke()
	}
	if outline != 0 {
		c.outline(outline, width)
	}
}

// Path implements paint.Surface.
func (c *Canvas) Path(points []paint.Point, colour paint.Colour, width float64) {
	c.beginPath.Invoke()
	for _, p := range points {
		c.lineTo.Invoke(p.X, p.Y)
	}
	if width > 0 {
		c.outline(colour, width)
		return
	}
	c.setColour("fillStyle", &c.fillColour, colour)
	c.fillIn.Invoke()
}

// Text implements paint.Surface.
func (c *Canvas) Text(x, y float64, text string, font paint.Font) {
	if c.setFont(font); font.Align != c.font.Align {
		c.font.Align = font.Align
		c.context.Set("textAlign", aligns[font.Align])
	}
	c.setColour("fillStyle", &c.fillColour, font.Colour)
	c.fillText.Invoke(text, x, y+font.Size*0.05)
}

// Measure implements paint.Surface.
func (c *Canvas) Measure(text string, font paint.Font) float64 {
	return remember(widths, measured{text, font.Size, font.Bold}, func() float64 {
		c.setFont(font)
		return c.context.Call("measureText", text).Get("width").Float()
	})
}

// Image implements paint.Surface.
func (c *Canvas) Image(pixels []paint.Colour, width int, r paint.Rect) {
	if len(pixels) == 0 {
		return
	}
	if height := len(pixels) / width; width != c.imageWidth || height != c.imageHeight {
		if c.scratch.IsUndefined() {
			c.scratch = global.Get("document").Call("createElement", "canvas").Call("getContext", "2d")
		}
		c.scratch.Get("canvas").Set("width", width)
		c.scratch.Get("canvas").Set("height", height)
		c.imageWidth, c.imageHeight, c.image = width, height, c.scratch.Call("createImageData", width, height)
		c.imageBytes = c.image.Get("data")
	}
	// WebAssembly is little-endian, so a Colour's bytes are already in a canvas's order.
	js.CopyBytesToJS(c.imageBytes, unsafe.Slice((*byte)(unsafe.Pointer(&pixels[0])), 4*len(pixels)))
	c.scratch.Call("putImageData", c.image, 0, 0)
	// Smoothing costs several times a plain copy, so it is kept for when most blocks would otherwise go unseen.
	c.context.Set("imageSmoothingEnabled", r.W*c.scale < 0.6*float64(width))
	c.context.Call("drawImage", c.scratch.Get("canvas"), r.X, r.Y, r.W, r.H)
}

// Clip implements paint.Surface.
func (c *Canvas) Clip(r paint.Rect, draw func()) {
	saved := c.styles
	c.context.Call("save")
	c.beginPath.Invoke()
	c.context.Call("rect", r.X, r.Y, r.W, r.H)
	c.context.Call("clip")
	draw()
	c.context.Call("restore")
	c.styles = saved
}
