package web

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/livestatus"
)

// pollInterval is how often the live streams look for something new.
const pollInterval = 100 * time.Millisecond

// joinOrder remembers in which order files appeared. An open page lists them so, and its address names them by place.
type joinOrder struct {
	mu    sync.Mutex
	paths []string
}

// note returns the paths in that order.
func (o *joinOrder) note(paths []string) []string {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, path := range paths {
		if !slices.Contains(o.paths, path) {
			o.paths = append(o.paths, path)
		}
	}
	return slices.DeleteFunc(slices.Clone(o.paths), func(path string) bool { return !slices.Contains(paths, path) })
}

// liveRecordings lists the files so far. With none, the page waits for the status to name one.
func (s *Server) liveRecordings() (list []shell.Recording) {
	for n, path := range s.joined.note(s.paths()) {
		name := recordingName(path)
		list = append(list, shell.Recording{Name: name, URL: livestatus.Address(n, name), Live: true, Folder: folderName(path)})
	}
	if list == nil {
		return []shell.Recording{{Name: "the engine", URL: livestatus.Address(0, ""), Live: true}}
	}
	return list
}

// stream calls send again and again, until it returns false or the browser leaves, and once more as the server closes.
func (s *Server) stream(ctx context.Context, w http.ResponseWriter, send func() (more bool)) {
	for closing := false; ; {
		more := send()
		err := http.NewResponseController(w).Flush()
		if err != nil || !more || closing {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-s.stopping:
			closing = true
		case <-time.After(pollInterval):
		}
	}
}

// tail sends a recording as it grows, until the file is replaced. It only reads, so no browser can hold up the recorder.
func (s *Server) tail(ctx context.Context, w http.ResponseWriter, n int) {
	var file *os.File
	defer func() { file.Close() }() // which allows nil
	s.stream(ctx, w, func() bool {
		paths := s.paths()
		if n >= len(paths) {
			return true
		}
		if file == nil {
			file, _ = os.Open(paths[n])
		}
		if file == nil { // it is yet to appear
			return true
		}
		replaced := wasReplaced(file, paths[n]) // before reading, or its last lines could be missed
		_, err := io.Copy(struct{ io.Writer }{w}, file)
		return err == nil && !replaced
	})
}

func wasReplaced(file *os.File, name string) bool {
	opened, err := file.Stat()
	current, err2 := os.Stat(name)
	return errors.Join(err, err2) == nil && !os.SameFile(opened, current)
}

// sendStatus answers at livestatus.Path.
func (s *Server) sendStatus(ctx context.Context, w http.ResponseWriter) {
	var sent livestatus.Status
	s.stream(ctx, w, func() bool {
		status, paths := livestatus.Status{}, s.paths()
		s.joined.note(paths)
		for _, path := range paths {
			status = append(status, livestatus.Recording{File: recordingName(path), Lost: s.lost != nil && s.lost(path)})
		}
		if sent != nil && slices.Equal(status, sent) {
			return true
		}
		sent = status
		return json.NewEncoder(w).Encode(status) == nil
	})
}
