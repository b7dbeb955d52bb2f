package client

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
)

// transport sits under go-openai. It adds to a request what the library cannot express,
// and keeps from it the parts of a stream that it mishandles.
type transport struct{ client *Client }

// exchange is what Stream and the transport pass to each other, in the request's context.
type exchange struct {
	request *Request
	prompt  Prompt
	events  *eventFilter
}

type exchangeKey struct{}

func (t transport) Do(req *http.Request) (*http.Response, error) {
	x := req.Context().Value(exchangeKey{}).(*exchange)
	var members map[string]any
	decoder := json.NewDecoder(req.Body)
	decoder.UseNumber()
	if err := decoder.Decode(&members); err != nil {
		return nil, err
	}
	key := "prompt"
	if x.prompt.chat {
		key = "messages"
	}
	delete(members, key)
	maps.Copy(members, x.request.extras())
	head, err := json.Marshal(members)
	if err != nil {
		return nil, err
	}
	head = fmt.Appendf(head[:len(head)-1], ",%q:", key)
	// Without GetBody, net/http cannot send the request again behind our back.
	req.Body, req.GetBody = &body{head, x.prompt.json, []byte("}")}, nil
	req.ContentLength = int64(len(head) + len(x.prompt.json) + 1)
	x.prompt = Prompt{}
	req.Header.Set("X-Request-Id", x.request.ID)

	reply, err := t.client.send(req)
	if err != nil {
		return nil, err
	}
	x.events = &eventFilter{client: t.client, body: reply.Body, lines: bufio.NewScanner(reply.Body)}
	x.events.lines.Buffer(nil, maxReplyBytes)
	reply.Body = x.events
	return reply, nil
}

// body lets go of each part once it is read, so that a prompt is not kept for as long as its stream lasts.
type body [3][]byte

func (b *body) Read(p []byte) (n int, err error) {
	for i, part := range b {
		copied := copy(p[n:], part)
		if n += copied; copied < len(part) {
			b[i] = part[copied:]
			return n, nil
		}
		b[i] = nil
	}
	return n, io.EOF
}

func (*body) Close() error { return nil }

// eventFilter passes on the data lines of a stream of server-sent events, and ends it at an error event.
// go-openai gives up after 300 other lines, such as keep-alives, and loses the message of an error that follows one.
type eventFilter struct {
	client  *Client
	body    io.ReadCloser
	lines   *bufio.Scanner
	pending []byte // what is left of the current line
	inLine  bool   // its newline has not been passed on
	stray   []byte // the start of any text that is no part of an event stream
}

func (f *eventFilter) Read(p []byte) (int, error) {
	for !f.inLine {
		if !f.lines.Scan() {
			return 0, cmp.Or(f.lines.Err(), io.EOF)
		}
		line := bytes.TrimSpace(f.lines.Bytes())
		switch field, data, _ := bytes.Cut(line, []byte(":")); string(field) {
		case "data":
			if isError(data) {
				return 0, f.client.streamError(data)
			}
			if rest, found := bytes.CutPrefix(bytes.TrimSpace(data), []byte(`{"error":`)); found {
				line = append([]byte(`data: { "error":`), rest...) // it is null, which the library would take for an error
			}
			f.pending, f.inLine = line, len(data) > 0
		case "", "event", "id", "retry":
		default:
			f.stray = append(f.stray, line[:min(len(line), 4096-len(f.stray))]...)
		}
	}
	n := copy(p, f.pending)
	if f.pending = f.pending[n:]; n < len(p) {
		p[n], f.inLine = '\n', false
		n++
	}
	return n, nil
}

func (f *eventFilter) Close() error { return f.body.Close() }

func isError(data []byte) bool {
	var event struct{ Error, Object any }
	return bytes.Contains(data, []byte(`"error"`)) && json.Unmarshal(data, &event) == nil &&
		(event.Error != nil || event.Object == "error")
}

func (c *Client) streamError(data []byte) error {
	return fmt.Errorf("the server reported in the stream: %s", c.excerpt(errorMessage(data)))
}
