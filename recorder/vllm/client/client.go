// Package client talks to vLLM, or any OpenAI-compatible server: timed completion streams, its tokenizer and its metrics.
// It never sends a completion twice, and keeps the API key out of its errors.
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	openai "github.com/sashabaranov/go-openai"
)

const (
	askTimeout = 30 * time.Second // for questions that a server answers at once
	// A reply that is no stream may have replyBytes, and replyGrowth for each byte of the question, as a text's tokens do.
	replyBytes, replyGrowth = 32 << 20, 16
)

// Client is safe for concurrent use.
type Client struct {
	base, root string // with and without the final /v1
	shown      string // base without a password
	key        string
	http       *http.Client
	api        *openai.Client
}

// New returns a client of the API at baseURL. An address with no path gets /v1, and one with no scheme http.
func New(baseURL, key string) (*Client, error) {
	if !strings.Contains(baseURL, "://") {
		baseURL = "http://" + baseURL
	}
	u, err := url.Parse(baseURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.RawQuery != "" || u.Fragment != "" {
		return nil, errors.New("the server's URL must look like http://HOST:PORT/v1")
	}
	if u.Path = strings.TrimRight(u.Path, "/"); u.Path == "" {
		u.Path = "/v1"
	}
	c := &Client{base: u.String(), root: strings.TrimSuffix(u.String(), "/v1"), key: strings.TrimSpace(key)}
	u.User = nil
	c.shown = u.String()
	c.http = &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: askTimeout}).DialContext,
			TLSHandshakeTimeout: askTimeout,
			MaxIdleConnsPerHost: 1024,
			// vLLM closes a connection that has been idle for 5 s, and a request that races with that is lost.
			IdleConnTimeout:    2 * time.Second,
			DisableCompression: true, // a compressed stream would hold tokens back
		},
	}
	config := openai.DefaultConfig("")
	config.BaseURL, config.HTTPClient = c.base, transport{c}
	c.api = openai.NewClientWithConfig(config)
	return c, nil
}

// URL returns the API's address, fit to be shown.
func (c *Client) URL() string { return c.shown }

// Close drops idle connections.
func (c *Client) Close() { c.http.CloseIdleConnections() }

// send makes one request. A reply that is not a success becomes a *StatusError.
func (c *Client) send(req *http.Request) (*http.Response, error) {
	if c.key != "" {
		req.Header.Set("Authorization", "Bearer "+c.key)
	}
	reply, err := c.http.Do(req)
	if cause := context.Cause(req.Context()); err != nil && cause != nil {
		return nil, cause
	} else if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // the caller names the address
	} else if err != nil {
		return nil, err
	}
	if reply.StatusCode/100 != 2 {
		defer reply.Body.Close()
		return nil, c.statusError(reply)
	}
	return reply, nil
}

// call GETs the address, or POSTs body if there is one, and returns the whole reply.
func (c *Client) call(ctx context.Context, timeout time.Duration, address string, body any) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no answer within %v", timeout))
	defer cancel()
	method, content, limit := http.MethodGet, io.Reader(nil), replyBytes
	if body != nil {
		text, err := json.Marshal(body)
		if err != nil {
			return nil, err
		}
		method, content, limit = http.MethodPost, bytes.NewReader(text), limit+replyGrowth*len(text)
	}
	req, err := http.NewRequestWithContext(ctx, method, address, content)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Content-Type", "application/json")
	reply, err := c.send(req)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	text, err := io.ReadAll(io.LimitReader(reply.Body, int64(limit)+1))
	if len(text) > limit {
		return nil, fmt.Errorf("the reply is over the limit of %d MiB", limit>>20)
	}
	return text, err
}

func (c *Client) callJSON(ctx context.Context, timeout time.Duration, address string, body, into any) error {
	text, err := c.call(ctx, timeout, address, body)
	if err == nil && json.Unmarshal(text, into) != nil {
		return fmt.Errorf("the reply is not the JSON that was expected: %s", c.excerpt(string(text)))
	}
	return err
}
