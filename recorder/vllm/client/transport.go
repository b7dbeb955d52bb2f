package client

import (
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
	if x.request.Session != "" {
		req.Header.Set("X-Session-Id", x.request.Session)
	}

	reply, err := t.client.send(req)
	if err != nil {
		return nil, err
	}
	x.events = newEventFilter(t.client, reply.Body, maxEventBytes(x.request.MaxTokens))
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
