package py

import (
	"math"
	"math/bits"
)

// Random draws the numbers that Python's random.Random draws for the same integer seed. It is an MT19937.
type Random struct {
	state [stateWords]uint32
	next  int
}

const (
	stateWords = 624
	twistReach = 397
)

// unkeyed is the state that every seed is mixed into.
var unkeyed = func() (s [stateWords]uint32) {
	s[0] = 19650218
	for i := 1; i < stateWords; i++ {
		s[i] = 1812433253*(s[i-1]^s[i-1]>>30) + uint32(i)
	}
	return s
}()

// NewRandom returns random.Random(seed), which ignores the sign.
func NewRandom(seed int64) *Random {
	r := new(Random)
	r.Seed(uint64(max(seed, -seed)))
	return r
}

// Seed starts again from seed.
func (r *Random) Seed(seed uint64) {
	key := [2]uint32{uint32(seed), uint32(seed>>32) + 1} // each word plus its index
	if seed>>32 == 0 {
		key[1] = key[0]
	}
	s := &r.state
	last := unkeyed[0]
	for i := 1; i < stateWords; i++ {
		last = (unkeyed[i] ^ (last^last>>30)*1664525) + key[(i-1)&1]
		s[i] = last
	}
	last = (s[1] ^ (last^last>>30)*1664525) + key[1]
	s[1] = last
	for i := 2; i < stateWords; i++ {
		last = (s[i] ^ (last^last>>30)*1566083941) - uint32(i)
		s[i] = last
	}
	s[1] = (s[1] ^ (last^last>>30)*1566083941) - 1
	s[0], r.next = 1<<31, 0
}

// word twists one word at a time, not all 624 at once, because most seeds are used for a few draws only.
func (r *Random) word() uint32 {
	s, i := &r.state, r.next
	r.next = (i + 1) % stateWords
	y := s[i]&(1<<31) | s[r.next]&^(1<<31)
	y = s[(i+twistReach)%stateWords] ^ y>>1 ^ (y&1)*0x9908b0df
	s[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Below returns randrange(n), for n of at least 1.
func (r *Random) Below(n uint32) uint32 {
	unused := bits.LeadingZeros32(n)
	for {
		if v := r.word() >> unused; v < n {
			return v
		}
	}
}

// Exponential returns expovariate(rate).
func (r *Random) Exponential(rate float64) float64 {
	high, low := uint64(r.word()>>5), uint64(r.word()>>6)
	return -math.Log(1-float64(high<<26|low)/(1<<53)) / rate
}
