package event

import (
	"encoding/binary"
	"math/bits"
	"strconv"
)

// appendNumber is strconv.AppendInt in base 10. Numbers are most of what is written, so it makes all the digits of one
// below 100,000,000 at once, in the bytes of a word.
func appendNumber(dst []byte, n int64) []byte {
	if n <= 0 || n >= 1e8 {
		return strconv.AppendInt(dst, n, 10)
	}
	fours := uint64(n)/1e4 | uint64(n)%1e4<<32
	high := fours * 10486 >> 20 & 0x0000007f0000007f // each ÷ 100
	pairs := (fours-100*high)<<16 | high
	high = pairs * 103 >> 10 & 0x000f000f000f000f // each ÷ 10
	digits := (pairs-10*high)<<8 | high
	zeros := bits.TrailingZeros64(digits) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|0x3030303030303030)>>(8*zeros))[:len(dst)+8-zeros]
}
