package history

// A page of which no identity is cached is seldom wanted again, and its flags are nearly all the same. Such a page is put
// to rest: it keeps only the runs of its flags, and hands its array to a page that needs one.

const (
	restProbes  = 32 // pages looked at for each array that is needed, so about one in that many stays awake needlessly
	mostRestLen = PageLen / 4
)

// wake gives a page an array of its flags.
func (x *Identities) wake(p *page) {
	p.flags = x.takeArray()
	at := 0
	for i := 0; i < len(p.resting); i += 2 {
		for range int(p.resting[i+1]) + 1 {
			p.flags[at] = p.resting[i]
			at++
		}
	}
	p.resting = ""
}

// takeArray returns an array of zeros, if it can from a page that it puts to rest.
func (x *Identities) takeArray() *[PageLen]uint8 {
	for range min(restProbes, x.pages.Len) {
		x.hand = (x.hand + 1) % x.pages.Len
		p := x.pages.At(x.hand)
		if p.flags == nil {
			continue
		}
		if p.resting = runsOf(p.flags); p.resting != "" {
			array := p.flags
			p.flags, *array = nil, [PageLen]uint8{}
			return array
		}
	}
	return new([PageLen]uint8)
}

// runsOf returns each run of equal flags as their value and its length less one, or "" if the page should not rest.
func runsOf(flags *[PageLen]uint8) string {
	runs := make([]byte, 0, mostRestLen)
	for _, f := range flags {
		switch n := len(runs); {
		case n > 0 && runs[n-2] == f && runs[n-1] < 0xff:
			runs[n-1]++
		case f&MaxCopies > 0 || n == mostRestLen:
			return ""
		default:
			runs = append(runs, f, 0)
		}
	}
	return string(runs)
}
