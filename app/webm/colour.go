package webm

import "encoding/binary"

// Frames are sRGB pictures in BT.601's limited range, which is what VP8 specifies and what a player assumes if it reads
// no Colour element. Browsers' own conversions differ, and some use the full range. BT.709 would not do for VP9
// either: Chromium decodes its strong blues up to 7 of 255 off.

// colour is the Colour element, with the code points of ITU-T H.273.
func colour() []byte {
	const bt601, limited, sRGB, bt709 = 6, 1, 13, 1
	return element("\x55\xb0", number("\x55\xb1", bt601), number("\x55\xb9", limited), number("\x55\xba", sRGB), number("\x55\xbb", bt709))
}

// ToI420 converts rows of RGBA pixels to the planes that frames must be encoded from. The width and the height
// are even, and planes holds a byte and a half for each pixel.
func ToI420(planes, rgba []byte, width int) {
	pixels := len(rgba) / 4
	luma, blue, red := planes[:pixels], planes[pixels:pixels+pixels/4], planes[pixels+pixels/4:]
	// Most squares of four pixels are like the one before, and are not worked out again.
	var above, below uint64
	var y [4]byte
	var cb, cr byte
	square := 0
	for row := 0; row < pixels; row += 2 * width {
		for i := row; i < row+width; i += 2 {
			a, b := binary.LittleEndian.Uint64(rgba[4*i:]), binary.LittleEndian.Uint64(rgba[4*(i+width):])
			if a != above || b != below || square == 0 {
				above, below = a, b
				y, cb, cr = convert([4]uint32{uint32(a), uint32(a >> 32), uint32(b), uint32(b >> 32)})
			}
			luma[i], luma[i+1], luma[i+width], luma[i+width+1] = y[0], y[1], y[2], y[3]
			blue[square], red[square] = cb, cr
			square++
		}
	}
}

// convert has BT.601's coefficients in units of 2^-16.
func convert(square [4]uint32) (y [4]byte, cb, cr byte) {
	var reds, greens, blues int32
	for i, pixel := range square {
		r, g, b := int32(pixel&255), int32(pixel>>8&255), int32(pixel>>16&255)
		y[i] = byte(16 + (16829*r+33039*g+6416*b+1<<15)>>16)
		reds, greens, blues = reds+r, greens+g, blues+b
	}
	return y, byte(128 + (-9714*reds-19070*greens+28784*blues+1<<17)>>18), byte(128 + (28784*reds-24103*greens-4681*blues+1<<17)>>18)
}
