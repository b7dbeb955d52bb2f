package replay

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"strconv"
	"time"

	"github.com/kvreel/kvreel/internal/outfile"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/workload/prompt"
)

// Target says how to reach an engine and where to record it.
type Target struct {
	// BaseURL is the API's address. With a Command it may be "", and then follows from the command.
	BaseURL string
	APIKey  string
	Model   string        // "" takes the server's first
	Timeout time.Duration // of one request; 0 for none

	Command   []string  // starts the engine
	EngineLog io.Writer // gets the command's output
	Attach    []string  // the taps of a running engine

	Recording string // "" records nothing
	Force     bool   // replace an existing recording

	// Clients is for the recording's header. It is the workload's if those react, and otherwise nil.
	Clients *event.Clients

	// These may be nil. Any goroutine may call Note.
	Note     func(news string)
	Progress func(label string, poll func() (done, total int64)) (stop func())
	Started  func(recordings []string) // called just before the first request, if there are any
	Tapped   func(*vllm.Recorder)      // called once every tap is being recorded, for a caller that follows their files
}

// Session is a server that is ready for one run.
type Session struct {
	Target
	client    *client.Client
	tokenizer *client.Tokenizer
	model     client.Model
	settings  map[string]any // those that the engine reported, by vLLM's names
	noMetrics error
	workers   int           // behind the address if it is vllm-router's, and otherwise 0
	process   *vllm.Process // nil unless the session started it
	tap       *tapped       // nil unless a tap is recording
}

// Open starts the engine if there is a command, waits for it, and finds the model.
// Its error explains a wrong address, key, model or output.
func Open(ctx context.Context, t Target) (*Session, error) {
	s := &Session{Target: t, settings: map[string]any{}}
	if err := s.open(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (s *Session) open(ctx context.Context) (err error) {
	if err := s.checkRecording(); err != nil {
		return err
	}
	if len(s.Command) > 0 {
		if err := s.completeCommand(); err != nil {
			return err
		}
	}
	if s.client, err = client.New(s.BaseURL, s.APIKey); err != nil {
		return err
	}
	if len(s.Command) > 0 {
		if err := s.launch(ctx); err != nil {
			return err
		}
	}
	if s.model, err = s.client.FindModel(ctx, s.Model); err != nil {
		return err
	}
	s.tokenizer = s.client.Tokenizer(s.model.ID)
	s.workers = s.client.RouterWorkers(ctx)
	if s.Recording == "" {
		return nil
	}
	s.readSettings(ctx)
	return s.awaitTap(ctx)
}

// checkRecording finds out before any long work whether the recording could be written.
func (s *Session) checkRecording() error {
	if s.Recording == "" {
		return nil
	}
	if info, err := os.Stat(s.Recording); err == nil && !info.Mode().IsRegular() && !info.IsDir() {
		return nil
	} else if err == nil && !s.Force {
		return fmt.Errorf("%s: %w: name another output, or give --force to replace it", s.Recording, fs.ErrExist)
	}
	probe, err := outfile.Create(s.Recording, outfile.Options{Force: &s.Force})
	if err == nil {
		probe.Abort()
	}
	return err
}

// readSettings notes what a server tells any client of its settings.
func (s *Session) readSettings(ctx context.Context) {
	if s.model.MaxModelLen > 0 {
		s.settings["max_model_len"] = s.model.MaxModelLen
	}
	if s.workers > 1 { // nor is it asked, since each question would also take a turn of round_robin from the workload
		s.noMetrics = fmt.Errorf("the router would answer /metrics from any one of its %d workers; --attach records them all", s.workers)
		return
	}
	var m client.Metrics
	if m, s.noMetrics = s.client.Metrics(ctx); s.noMetrics == nil && len(m.Values) == 0 {
		s.noMetrics = errors.New("/metrics has none of vLLM's series")
	}
	for _, name := range []string{"block_size", "num_gpu_blocks"} {
		if n, err := strconv.Atoi(m.CacheConfig[name]); err == nil && n > 0 && n <= math.MaxInt32 {
			s.settings[name] = n
		}
	}
	if share, err := strconv.ParseFloat(m.CacheConfig["gpu_memory_utilization"], 64); err == nil && share > 0 && share <= 1 {
		s.settings["gpu_memory_utilization"] = share
	}
	if on, err := strconv.ParseBool(m.CacheConfig["enable_prefix_caching"]); err == nil {
		s.settings["enable_prefix_caching"] = on
	}
}

// ModelName returns the name under which requests ask for the model.
func (s *Session) ModelName() string { return s.model.ID }

// Tokenizer returns the server's tokenizer.
func (s *Session) Tokenizer() *client.Tokenizer { return s.tokenizer }

func (s *Session) isVLLM() bool { return s.model.Owner == "vllm" }

// vocabulary returns the one that was given, or else the tap's.
func (s *Session) vocabulary(given *prompt.Vocabulary) (prompt.Vocabulary, error) {
	var tapped prompt.Vocabulary
	if s.tap != nil {
		tapped = prompt.Vocabulary{Size: s.tap.header.VocabSize, Special: s.tap.header.SpecialIDs}
	}
	switch {
	case given == nil && tapped.Size == 0:
		return tapped, ErrNoVocabulary
	case given == nil:
		return tapped, tapped.Validate()
	case tapped.Size != 0 && tapped.Size != given.Size:
		s.notef("warning: prompts are made for a vocabulary of %d ids, and the engine's has %d", given.Size, tapped.Size)
	}
	return *given, given.Validate()
}

// record returns the run's recording, or nil if it has none.
func (s *Session) record(ctx context.Context, blockSize int) (recording, error) {
	switch {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case s.tap != nil:
		return s.tap, nil
	case s.Recording != "":
		return s.observe(ctx, blockSize)
	}
	return nil, nil
}

// Close stops the engine if the session started it. It may be called again.
func (s *Session) Close() {
	if s.tap != nil {
		s.tap.discard()
	}
	if s.client != nil {
		s.client.Close()
	}
	if s.process != nil {
		s.process.Stop()
	}
}

func (s *Session) notef(format string, args ...any) {
	if s.Note != nil {
		s.Note(fmt.Sprintf(format, args...))
	}
}

func (s *Session) progress(label string, poll func() (done, total int64)) (stop func()) {
	if s.Progress == nil {
		return func() {}
	}
	return s.Progress(label, poll)
}

// blockSize returns the engine's, or else fallback.
func (s *Session) blockSize(fallback int) int {
	size, _ := s.settings["block_size"].(int)
	return cmp.Or(size, fallback)
}
