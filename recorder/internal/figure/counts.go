package figure

import "math/bits"

// counts says how often each number has come. It is a hash table of its own since a map takes four times as long under
// WebAssembly, and a summary counts every step. The zero value is empty.
type counts struct {
	slots []count // a power of two, at most half of them used
	used  int
}

type count struct {
	number int64
	times  int // 0 in a slot that is unused
}

// add counts a number a positive number of times.
func (c *counts) add(number int64, times int) {
	if 2*c.used >= len(c.slots) {
		c.grow()
	}
	mask := uint64(len(c.slots) - 1)
	i := uint64(number) * 0x9e3779b97f4a7c15 >> bits.LeadingZeros64(mask)
	for c.slots[i].times != 0 && c.slots[i].number != number {
		i = (i + 1) & mask
	}
	if c.slots[i].times == 0 {
		c.used++
	}
	c.slots[i] = count{number, c.slots[i].times + times}
}

func (c *counts) grow() {
	old := c.slots
	c.slots, c.used = make([]count, max(16, 2*len(old))), 0
	for _, slot := range old {
		if slot.times != 0 {
			c.add(slot.number, slot.times)
		}
	}
}
