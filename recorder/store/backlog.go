package store

import (
	"sync"

	"github.com/kvreel/kvreel/internal/relay"
)

// A keyframe comes all at once and is slow to compress, so a backlog has room for a usual one several times over.
const (
	backlogPieces = 8
	pieceBytes    = 128 << 10
)

// backlog holds text for a sink, which compresses and writes it on another goroutine.
type backlog struct {
	pieces *relay.Relay[piece]
}

// spareTexts is shared, so that the many writers of a run hold only what they have yet to compress.
var spareTexts = sync.Pool{New: func() any { return new([pieceBytes]byte) }}

type piece struct {
	text      []byte
	endsFrame bool
}

func newBacklog(s *sink) *backlog {
	return &backlog{relay.New(backlogPieces, func(p *piece) (err error) {
		if p.text != nil {
			_, err = s.Write(p.text)
			spareTexts.Put((*[pieceBytes]byte)(p.text[:pieceBytes]))
		}
		if err == nil && p.endsFrame {
			err = s.endFrame()
		}
		*p = piece{}
		return err
	})}
}

func (b *backlog) Write(text []byte) (int, error) {
	for written := 0; ; {
		p := b.pieces.Batch()
		if p.text == nil {
			p.text = spareTexts.Get().(*[pieceBytes]byte)[:0]
		}
		n := min(len(text)-written, pieceBytes-len(p.text))
		p.text = append(p.text, text[written:written+n]...)
		if written += n; written == len(text) {
			return written, nil
		}
		if err := b.pieces.Pass(); err != nil {
			return written, err
		}
	}
}

func (b *backlog) endFrame() error {
	b.pieces.Batch().endsFrame = true
	return b.pieces.Pass()
}

func (b *backlog) drain() error { return b.pieces.Drain() }
