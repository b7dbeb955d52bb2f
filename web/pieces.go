package web

import (
	"io"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/kvreel/kvreel/internal/livestatus"
)

// This file sends a live recording in the pieces that package livestatus describes.

const (
	// readerPatience is how long a file is kept open for a page that has stopped asking.
	readerPatience = 5 * time.Minute
	// A closing server waits for pages to read their last pieces: so long for each request, and so long in all.
	closingPatience, longestClosing = 3 * time.Second, 10 * time.Second
)

// readers holds a file open for each page that is reading it, so that the page gets all of one that --keep replaces.
type readers struct {
	mu   sync.Mutex
	open map[int]*reader
	last int // the latest key
}

type reader struct {
	file  *os.File
	asked time.Time
}

// sendPiece answers for the file that the query names. Its other parameters are those of the previous piece's header.
func (s *Server) sendPiece(w http.ResponseWriter, query url.Values) {
	closing := s.isClosing() // before reading, or the last lines could be missed
	paths := s.paths()
	n := slices.IndexFunc(paths, func(path string) bool { return recordingName(path) == query.Get(livestatus.FileParameter) })
	key, _ := strconv.Atoi(query.Get("reader"))
	from, _ := strconv.ParseInt(query.Get("from"), 10, 64)
	if key == 0 && n >= 0 {
		key = s.readers.add(paths[n])
	}
	file := s.readers.find(key)
	if file == nil || n < 0 {
		// A file that is yet to appear is asked for again. A page that was away for too long starts over, as after a cut.
		if key == 0 && !closing {
			w.Header().Set(livestatus.NextHeader, query.Encode())
		}
		return
	}
	final := closing || wasReplaced(file, paths[n])
	piece, err := io.ReadAll(io.NewSectionReader(file, max(from, 0), livestatus.PieceBytes))
	if err != nil {
		http.Error(w, "the recording can no longer be read", http.StatusGone)
		return
	}
	if final && len(piece) < livestatus.PieceBytes {
		defer s.readers.drop(func(other int, _ *reader) bool { return other == key })
	} else {
		query.Set("reader", strconv.Itoa(key))
		query.Set("from", strconv.FormatInt(from+int64(len(piece)), 10))
		w.Header().Set(livestatus.NextHeader, query.Encode())
	}
	_, _ = w.Write(piece) // if the browser has left, nobody is there to be told
}

func (s *Server) isClosing() bool {
	select {
	case <-s.stopping:
		return true
	default:
		return false
	}
}

// add opens a file, and returns its key, or 0 if it is not there.
func (rs *readers) add(path string) int {
	file, err := os.Open(path)
	if err != nil {
		return 0
	}
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.open == nil {
		rs.open = map[int]*reader{}
	}
	rs.last++
	rs.open[rs.last] = &reader{file, time.Now()}
	return rs.last
}

// find returns the file with that key, or nil.
func (rs *readers) find(key int) *os.File {
	rs.drop(func(_ int, r *reader) bool { return time.Since(r.asked) > readerPatience })
	rs.mu.Lock()
	defer rs.mu.Unlock()
	r := rs.open[key]
	if r == nil {
		return nil
	}
	r.asked = time.Now()
	return r.file
}

// drop closes the files that match, and returns how many are left.
func (rs *readers) drop(matches func(key int, r *reader) bool) (left int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	for key, r := range rs.open {
		if matches(key, r) {
			r.file.Close()
			delete(rs.open, key)
		}
	}
	return len(rs.open)
}

// finish waits until each page has read its last piece or has stopped asking, and closes all files.
func (rs *readers) finish() {
	start := time.Now()
	gone := func(_ int, r *reader) bool {
		return time.Since(r.asked) > closingPatience || time.Since(start) > longestClosing
	}
	for rs.drop(gone) > 0 {
		time.Sleep(pollInterval / 2)
	}
}
