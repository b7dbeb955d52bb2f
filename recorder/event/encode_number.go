package event

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// Numbers are most of what is written, so all the digits of one below wordLimit are made at once, in the bytes of a word.
const wordLimit = 1e8

// fourDigits has the digits of each number below 10,000 as bytes of 0 to 9, with the first digit in the lowest byte.
var fourDigits [1e4]uint32

func init() {
	for n := range uint32(len(fourDigits)) {
		fourDigits[n] = fourDigits[n/10]>>8 | n%10<<24
	}
}

// decimal returns the text of n, which is below wordLimit, as a little-endian word, and its length.
func decimal(n uint32) (text uint64, length int) {
	digits := uint64(fourDigits[n/1e4]) | uint64(fourDigits[n%1e4])<<32
	zeros := bits.TrailingZeros64(digits|1<<56) / 8 // the last digit always stays
	return (digits | 0x3030303030303030) >> (8 * uint(zeros) & 63), 8 - zeros
}

// appendNumber is strconv.AppendInt in base 10.
func appendNumber(dst []byte, n int64) []byte {
	if uint64(n) >= wordLimit {
		return strconv.AppendInt(dst, n, 10)
	}
	text, length := decimal(uint32(n))
	return binary.LittleEndian.AppendUint64(dst, text)[:len(dst)+length]
}

// appendLone writes blocks, each with a comma, up to the first that begins a run. It returns how many it wrote. A pool
// that has been in use for long has few runs, so this loop makes half of its recording's bytes.
func appendLone(dst []byte, blocks Blocks) (_ []byte, written int) {
	for i, b := range blocks {
		if uint32(b) >= wordLimit/10 || i+1 < len(blocks) && adjacent(b, blocks[i+1]) {
			return dst, i
		}
		text, length := decimal(uint32(b))
		dst = binary.LittleEndian.AppendUint64(dst, text|','<<(8*uint(length)&63))[:len(dst)+length+1]
	}
	return dst, len(blocks)
}

func adjacent(a, b int32) bool { return (b-a+1)&^2 == 0 }
