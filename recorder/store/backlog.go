package store

import "github.com/kvreel/kvreel/internal/relay"

// A keyframe comes all at once and is slow to compress, so a backlog has room for a usual one several times over.
const (
	backlogPieces = 8
	pieceBytes    = 128 << 10
)

// backlog holds text for a sink, which compresses and writes it on another goroutine.
type backlog struct {
	pieces *relay.Relay[piece]
}

type piece struct {
	text      []byte
	endsFrame bool
}

func newBacklog(s *sink) *backlog {
	return &backlog{relay.New(backlogPieces, func(p *piece) (err error) {
		if len(p.text) > 0 { // gzip would begin a stream even for none
			_, err = s.Write(p.text)
		}
		if err == nil && p.endsFrame {
			err = s.endFrame()
		}
		*p = piece{text: p.text[:0]}
		return err
	})}
}

func (b *backlog) Write(text []byte) (int, error) {
	for written := 0; ; {
		p := b.pieces.Batch()
		if p.text == nil {
			p.text = make([]byte, 0, pieceBytes)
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
