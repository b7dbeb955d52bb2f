package store

import (
	"io"
	"sync"
)

const chunkSize = 1 << 20

// Buffer is a file in memory. It grows in chunks, so that a large one is never copied. The zero value is empty.
type Buffer struct {
	mu     sync.Mutex
	chunks [][]byte
	size   int64
}

// Size returns the number of bytes written.
func (b *Buffer) Size() int64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.size
}

func (b *Buffer) Write(p []byte) (int, error) { return b.WriteAt(p, b.Size()) }

// WriteAt implements io.WriterAt.
func (b *Buffer) WriteAt(p []byte, offset int64) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.size = max(b.size, offset+int64(len(p)))
	for int64(len(b.chunks))*chunkSize < b.size {
		b.chunks = append(b.chunks, make([]byte, chunkSize))
	}
	for rest := p; len(rest) > 0; {
		n := copy(b.chunks[offset/chunkSize][offset%chunkSize:], rest)
		rest, offset = rest[n:], offset+int64(n)
	}
	return len(p), nil
}

// ReadAt implements io.ReaderAt.
func (b *Buffer) ReadAt(p []byte, offset int64) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	want := int(max(0, min(int64(len(p)), b.size-offset)))
	for n := 0; n < want; {
		at := offset + int64(n)
		n += copy(p[n:want], b.chunks[at/chunkSize][at%chunkSize:])
	}
	if want < len(p) {
		return want, io.EOF
	}
	return want, nil
}
