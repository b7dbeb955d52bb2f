package web

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"net/http"
	"os"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/kvreel/kvreel/app/shell"
	"github.com/kvreel/kvreel/internal/livestatus"
)

// Server shows the viewer to browsers on this machine. It serves its own files and the recordings named, and no others.
type Server struct {
	URL string

	site     files
	config   shell.Config
	paths    func() []string
	live     bool
	lost     func(path string) bool
	saves    *saveFolder // nil unless a folder of saves is shown
	stopping chan struct{}
	readers  readers
	joined   joinOrder
	http     *http.Server
}

// ServeOptions says what a Server shows.
type ServeOptions struct {
	Port int // 0 for any that is free
	// Paths returns the recordings. With none, the viewer opens on the tour.
	Paths func() []string
	// Live says that they are being written, and may be yet to appear.
	Live bool
	// Lost, if set, reports whether the engine behind a live recording has gone. Like Paths, any goroutine may call it.
	Lost func(path string) bool
	// Saves, if set, lists a folder of saves, on which the viewer then opens. Any goroutine may call it, for each page.
	Saves func() *shell.Saves
}

// Serve listens on loopback, and serves until Close.
func Serve(viewer shell.Assets, options ServeOptions) (*Server, error) {
	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", strconv.Itoa(options.Port)))
	if err != nil {
		return nil, fmt.Errorf("%w; choose another port, or 0 for any that is free", err)
	}
	s := &Server{URL: "http://" + listener.Addr().String() + "/", paths: options.Paths, live: options.Live, lost: options.Lost, stopping: make(chan struct{})}
	s.site, s.config = viewerFiles(viewer)
	addGallery(s.site, &s.config, !s.live && len(s.paths()) == 0 && options.Saves == nil)
	if s.config, err = withFirstPicture(s.config, s.site, viewer.Style); err != nil {
		listener.Close()
		return nil, err
	}
	if options.Saves != nil {
		s.saves = &saveFolder{list: options.Saves}
		s.saves.refresh() // for a page that was loaded from an earlier server
	}
	s.http = &http.Server{Handler: http.HandlerFunc(s.handle), ReadHeaderTimeout: 10 * time.Second}
	go s.http.Serve(listener) //nolint:errcheck // it ends only by Close
	return s, nil
}

// Close gives browsers a moment to read the end of a live recording, and stops.
func (s *Server) Close() {
	close(s.stopping)
	s.readers.finish()
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
}

// isLocal keeps out pages whose own name has been pointed at this machine. Any port will do, for forwarded ones.
func isLocal(hostAndPort string) bool {
	host, _, err := net.SplitHostPort(hostAndPort)
	if err != nil {
		host = hostAndPort
	}
	return strings.EqualFold(host, "localhost") || net.ParseIP(strings.Trim(host, "[]")).IsLoopback()
}

func (s *Server) handle(w http.ResponseWriter, r *http.Request) {
	header := w.Header()
	header.Set("X-Content-Type-Options", "nosniff")
	header.Set("Cross-Origin-Resource-Policy", "same-origin")
	header.Set("Cache-Control", "no-store")
	name := strings.TrimPrefix(r.URL.Path, "/")
	number, isRecording := strings.CutPrefix(name, "recording/")
	save, isSave := strings.CutPrefix(name, shell.SavesPath)
	build := s.site[name]
	if name == "" || name == pageFile {
		name, build = pageFile, s.page
	}
	switch n, err := strconv.Atoi(number); {
	case !isLocal(r.Host):
		http.Error(w, "kvreel answers only to localhost; open "+s.URL, http.StatusForbidden)
	case r.Method != http.MethodGet && r.Method != http.MethodHead:
		http.Error(w, "kvreel only serves files", http.StatusMethodNotAllowed)
	case isRecording && s.live && r.URL.Query().Has(livestatus.FileParameter):
		header.Set("Content-Type", "application/octet-stream")
		s.sendPiece(w, r.URL.Query())
	case isRecording && err == nil && n >= 0 && n < len(s.recordings()):
		header.Set("Content-Type", "application/octet-stream")
		s.serveRecording(w, r, n)
	case isSave && s.saves != nil:
		s.saves.serve(w, r, save)
	case s.live && name == livestatus.Path:
		header.Set("Content-Type", "application/jsonl")
		s.sendStatus(r.Context(), w)
	case build == nil:
		http.NotFound(w, r)
	default:
		content, err := build()
		if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		if kind, ok := mediaTypes[path.Ext(name)]; ok {
			header.Set("Content-Type", kind)
		}
		http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
	}
}

// mediaTypes does not trust the system's table, which on Windows may call a script plain text.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript", ".css": "text/css", ".txt": "text/plain; charset=utf-8",
}

func (s *Server) recordings() []shell.Recording {
	if s.live {
		return s.liveRecordings()
	}
	var list []shell.Recording
	for n, file := range s.paths() {
		list = append(list, shell.Recording{Name: recordingName(file), URL: "recording/" + strconv.Itoa(n), Folder: folderName(file)})
	}
	return list
}

func (s *Server) page() ([]byte, error) {
	config := s.config
	config.Recordings = s.recordings()
	if s.saves != nil {
		config.Saves = s.saves.refresh()
	}
	return renderPage(config)
}

func (s *Server) serveRecording(w http.ResponseWriter, r *http.Request, n int) {
	if s.live {
		s.tail(r.Context(), w, n)
		return
	}
	file, err := os.Open(s.paths()[n])
	if err != nil {
		http.Error(w, "the recording can no longer be read", http.StatusGone)
		return
	}
	defer file.Close()
	http.ServeContent(w, r, "", time.Time{}, file)
}
