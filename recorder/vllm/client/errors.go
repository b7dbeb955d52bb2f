package client

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// StatusError is a server's refusal of a request.
type StatusError struct {
	Code    int
	Message string
}

func (e *StatusError) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("HTTP %d %s: %s", e.Code, http.StatusText(e.Code), e.Message), ": ")
}

// status returns the HTTP status behind err, or 0.
func status(err error) int {
	if refusal, ok := errors.AsType[*StatusError](err); ok {
		return refusal.Code
	}
	return 0
}

func (c *Client) statusError(reply *http.Response) error {
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 64<<10)) // whatever came is the best explanation there is
	message := errorMessage(body)
	if to := reply.Header.Get("Location"); to != "" {
		message = "redirected to " + to
	}
	if wait := reply.Header.Get("Retry-After"); wait != "" {
		message += " (Retry-After: " + wait + ")"
	}
	return &StatusError{reply.StatusCode, c.excerpt(message)}
}

// errorMessage finds the words in an error's body: {"error": {"message": …}}, {"error": …}, {"detail": …} or plain text.
func errorMessage(body []byte) string {
	var text string
	var object struct{ Error, Message, Detail json.RawMessage }
	if json.Unmarshal(body, &text) == nil {
		return text
	}
	if json.Unmarshal(body, &object) == nil {
		inner := func(part json.RawMessage) string {
			if part == nil || len(body) > 64<<10 {
				return ""
			}
			return errorMessage(part)
		}
		return cmp.Or(inner(object.Error), inner(object.Message), inner(object.Detail), string(body))
	}
	return string(body)
}

// excerpt makes a server's words one short line, without the API key, which some servers repeat.
func (c *Client) excerpt(text string) string {
	// A placeholder such as "x" is no secret, and replacing it would garble every word.
	if len(c.key) >= 4 {
		text = strings.ReplaceAll(text, c.key, "[API key]")
	}
	const most = 400
	line := []rune(strings.Join(strings.Fields(text[:min(len(text), 16*most)]), " "))
	if len(line) > most {
		return string(line[:most]) + "…"
	}
	return string(line)
}
