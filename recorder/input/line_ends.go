package input

import (
	"bytes"
	"io"
)

// lineEnds turns CR into LF in JSON whose first line ends in CR alone, so that its lines are counted and a bad one costs
// only itself. No JSON string holds a bare CR, so no value changes. Other text is searched no further than its first line.
type lineEnds struct {
	r             io.Reader
	decided, isCR bool
}

func (l *lineEnds) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	text := p[:n]
	if !l.decided {
		firstLine, _, hasLF := bytes.Cut(text, []byte("\n"))
		l.isCR = bytes.Contains(bytes.TrimRight(firstLine, "\r"), []byte("\r"))
		l.decided = l.isCR || hasLF
	}
	if l.isCR {
		for i, c := range text {
			if c == '\r' && (i+1 == n || text[i+1] != '\n') {
				text[i] = '\n'
			}
		}
	}
	return n, err
}
