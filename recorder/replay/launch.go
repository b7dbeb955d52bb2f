package replay

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/kvreel/kvreel/recorder/vllm"
)

// flagValues returns the words that a command gives to one of vLLM's flags, the last time that it names it.
// It also looks inside `sh -c "…"`.
func flagValues(command []string, flag string) (values []string) {
	inFlag := false
	for word := range strings.FieldsSeq(strings.Join(command, " ")) {
		name, value, joined := strings.Cut(word, "=")
		switch {
		case strings.ReplaceAll(name, "_", "-") == flag && joined:
			values, inFlag = []string{strings.Trim(value, `"'`)}, false
		case strings.HasPrefix(word, "-"):
			if inFlag = strings.ReplaceAll(name, "_", "-") == flag; inFlag {
				values = nil
			}
		case inFlag:
			values = append(values, strings.Trim(word, `"'`))
		}
	}
	return values
}

func flagValue(command []string, flag string) string { return cmp.Or(flagValues(command, flag)...) }

// completeCommand settles the engine's address and key, and asks it to report cached tokens.
// A command that names no port gets a free one on loopback, so that the engine is this run's alone.
func (s *Session) completeCommand() error {
	s.Command = slices.Clone(s.Command)
	s.APIKey = cmp.Or(flagValue(s.Command, "--api-key"), os.Getenv("VLLM_API_KEY"), s.APIKey)
	line := strings.ReplaceAll(strings.Join(s.Command, " "), "_", "-")
	if (strings.Contains(line, "vllm") || slices.Contains(s.Command, "serve")) && !strings.Contains(line, "enable-prompt-tokens-details") {
		s.Command = append(s.Command, "--enable-prompt-tokens-details")
	}
	if s.BaseURL != "" {
		return nil
	}
	const loopback = "127.0.0.1"
	host, port := flagValue(s.Command, "--host"), flagValue(s.Command, "--port")
	if port == "" {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return fmt.Errorf("finding a port for the engine: %w", err)
		}
		port = strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
		_ = listener.Close() // it accepted nothing
		if s.Command = append(s.Command, "--port", port); host == "" {
			s.Command = append(s.Command, "--host", loopback)
		}
	}
	switch host {
	case "", "0.0.0.0":
		host = loopback
	case "::":
		host = "::1"
	}
	s.BaseURL = "http://" + net.JoinHostPort(host, port)
	return nil
}

// launch starts the engine and waits until it answers.
func (s *Session) launch(ctx context.Context) (err error) {
	if s.client.Listening(ctx) {
		return fmt.Errorf("another server already answers at %s; give the engine another --port", s.client.URL())
	}
	log := s.engineLog()
	if s.Recording == "" {
		s.process, err = vllm.Start(s.Command, nil, log, log)
	} else {
		tap := newTapped()
		if tap.recorder, s.process, err = vllm.Launch(s.Command, log, log, tap.options(s)); err == nil {
			s.tap, tap.alone = tap, true
		}
	}
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w; install it, or give the --base-url of a running server", err)
	} else if err != nil {
		return err
	}
	s.notef("started %s; waiting for it to answer at %s", s.Command[0], s.client.URL())
	ctx, stop := s.whileEngineRuns(ctx)
	defer stop()
	for !s.client.Listening(ctx) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w before the server was ready", context.Cause(ctx))
		case <-time.After(250 * time.Millisecond):
		}
	}
	return nil
}

// whileEngineRuns returns a context that also ends when an engine that the session started does.
func (s *Session) whileEngineRuns(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	if s.process != nil {
		go func() {
			select {
			case <-ctx.Done():
			case <-s.process.Exited():
				cancel(fmt.Errorf("the engine ended (%w)", cmp.Or(s.process.Err(), errors.New("exit status 0"))))
			}
		}()
	}
	return ctx, func() { cancel(nil) }
}

// engineLog returns where the engine's output goes, with every key of its command hidden.
func (s *Session) engineLog() io.Writer {
	log := cmp.Or(s.EngineLog, io.Discard)
	for _, key := range slices.Concat(flagValues(s.Command, "--api-key"), flagValues(s.Command, "--hf-token"), []string{s.APIKey}) {
		log = &keyHider{out: log, key: []byte(key)}
	}
	return log
}

// keyHider passes on an engine's output without the API key, which vLLM prints among its arguments.
type keyHider struct {
	out       io.Writer
	key, held []byte
}

func (h *keyHider) Write(p []byte) (int, error) {
	text := p
	if len(h.key) >= 4 { // a shorter one is a placeholder
		text = bytes.ReplaceAll(append(h.held, p...), h.key, []byte("[API key]"))
		keep := min(len(text), len(h.key)-1)
		for !bytes.HasSuffix(text, h.key[:keep]) {
			keep--
		}
		text, h.held = text[:len(text)-keep], slices.Clone(text[len(text)-keep:])
	}
	_, _ = h.out.Write(text) // a log that cannot be written must not stop the engine
	return len(p), nil
}
