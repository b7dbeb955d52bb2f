package client

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// maxEventBytes bounds one event of a stream, and so the memory of a request. A proxy may put a whole output in one.
func maxEventBytes(maxTokens int) int { return 1<<20 + 64*maxTokens }

// eventFilter passes on each server-sent event's data as one line, and ends the stream at an error event.
// go-openai reads only events of one line, gives up after 300 other lines, such as keep-alives,
// and loses the message of an error that follows one.
type eventFilter struct {
	client  *Client
	body    io.ReadCloser
	lines   *bufio.Scanner
	limit   int    // bytes of one event
	afterCR bool   // the last line ended in a carriage return, which a line feed may yet complete
	pending []byte // what is left to pass on of the current event
	stray   []byte // the start of any text that is no part of an event stream
}

func newEventFilter(c *Client, body io.ReadCloser, limit int) *eventFilter {
	f := &eventFilter{client: c, body: body, lines: bufio.NewScanner(body), limit: limit}
	f.lines.Buffer(nil, limit)
	f.lines.Split(f.splitLine)
	return f
}

// splitLine ends a line at CR, LF or both, as the standard for event streams does.
func (f *eventFilter) splitLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	start := 0
	if f.afterCR && bytes.HasPrefix(data, []byte("\n")) {
		start = 1
	}
	if length := bytes.IndexAny(data[start:], "\r\n"); length >= 0 {
		f.afterCR = data[start+length] == '\r'
		return start + length + 1, data[start : start+length], nil
	}
	if atEOF && len(data) > start {
		return len(data), data[start:], nil
	}
	return 0, nil, nil
}

func (f *eventFilter) Read(p []byte) (int, error) {
	if len(f.pending) == 0 {
		data, err := f.nextData()
		if err != nil {
			return 0, err
		}
		if isError(data) {
			return 0, fmt.Errorf("the server reported in the stream: %s", f.client.excerpt(errorMessage(data)))
		}
		if rest, found := bytes.CutPrefix(data, []byte(`{"error":`)); found {
			data = append([]byte(`{ "error":`), rest...) // it is null, which the library would take for an error
		}
		f.pending = fmt.Appendf(nil, "data: %s\n", data)
	}
	n := copy(p, f.pending)
	f.pending = f.pending[n:]
	return n, nil
}

// nextData returns the data of the next event that has any. Its lines are joined by spaces, which to JSON is the same.
func (f *eventFilter) nextData() ([]byte, error) {
	var data []byte
	for len(data) <= f.limit && f.lines.Scan() {
		line := bytes.TrimSpace(bytes.TrimPrefix(f.lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 && len(data) > 0 {
			return data, nil
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch string(field) {
		case "data":
			if len(data) > 0 {
				data = append(data, ' ')
			} else if json.Valid(value) || string(value) == "[DONE]" {
				return value, nil // some servers send no blank line after an event
			}
			data = append(data, value...)
		case "", "event", "id", "retry":
		default:
			f.stray = append(f.stray, line[:min(len(line), 4096-len(f.stray))]...)
		}
	}
	switch err := f.lines.Err(); {
	case len(data) > f.limit || errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("an event of the stream is over the limit of %d MiB", f.limit>>20)
	case err != nil:
		return nil, err
	case len(data) == 0:
		return nil, io.EOF
	}
	return data, nil
}

func (f *eventFilter) Close() error { return f.body.Close() }

func isError(data []byte) bool {
	var event struct{ Error, Object any }
	return bytes.Contains(data, []byte(`"error"`)) && json.Unmarshal(data, &event) == nil &&
		(event.Error != nil || event.Object == "error")
}
