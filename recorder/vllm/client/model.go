package client

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
)

// Model is a model that a server offers.
type Model struct {
	ID          string `json:"id"`
	Owner       string `json:"owned_by"`      // such as "vllm", "sglang" or "llamacpp"
	MaxModelLen int    `json:"max_model_len"` // 0 if the server does not say
}

// FindModel returns the model of that name, or the server's first if name is "".
// Its error explains a wrong address, key or name.
func (c *Client) FindModel(ctx context.Context, name string) (Model, error) {
	var list struct {
		Data []struct {
			Model
			Meta json.RawMessage
		}
	}
	err := c.callJSON(ctx, askTimeout, c.base+"/models", nil, &list)
	if status(err) == http.StatusNotFound && name != "" {
		// Either the address is wrong or the server lists no models. An empty request tells which, and runs nothing.
		_, probe := c.call(ctx, askTimeout, c.base+"/completions", struct{}{})
		if code := status(probe); code == http.StatusBadRequest || code == http.StatusUnprocessableEntity {
			return Model{ID: name}, nil
		}
	}
	if err != nil {
		return Model{}, c.explain(ctx, err)
	}
	var names []string
	for _, model := range list.Data {
		if model.ID != "" && (model.ID == name || name == "") {
			var meta struct {
				Context int `json:"n_ctx"` // llama.cpp's max_model_len
			}
			_ = json.Unmarshal(model.Meta, &meta) // other servers have none, or another kind
			model.MaxModelLen = cmp.Or(model.MaxModelLen, meta.Context)
			return model.Model, nil
		}
		names = append(names, model.ID)
	}
	if len(names) == 0 {
		return Model{}, fmt.Errorf("%s lists no models; check that this is the address of an OpenAI-compatible API", c.shown)
	}
	return Model{}, fmt.Errorf("%s has no model %q; set --model to one of: %s", c.shown, name, c.excerpt(strings.Join(names, ", ")))
}

func (c *Client) explain(ctx context.Context, err error) error {
	switch code := status(err); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case (code == http.StatusUnauthorized || code == http.StatusForbidden) && c.key == "":
		return fmt.Errorf("%s needs an API key (%w); set OPENAI_API_KEY", c.shown, err)
	case code == http.StatusUnauthorized || code == http.StatusForbidden:
		return fmt.Errorf("%s refused the API key (%w); check OPENAI_API_KEY", c.shown, err)
	case code == http.StatusTooManyRequests || code >= 500:
		return fmt.Errorf("%s is not ready (%w); try again when it is", c.shown, err)
	case code != 0:
		return fmt.Errorf("%s/models answered %w; check the URL, which usually ends in /v1", c.shown, err)
	}
	return fmt.Errorf("no OpenAI-compatible server answers at %s (%w); check the URL, and that the server is running", c.shown, err)
}

// Listening reports whether anything answers HTTP at the address, other than to say that it is not ready.
func (c *Client) Listening(ctx context.Context) bool {
	_, err := c.call(ctx, askTimeout, c.root+"/health", nil)
	refusal, answered := errors.AsType[*StatusError](err)
	return err == nil || answered && refusal.Code < 500
}

// SGLangPriorities asks an SGLang server whether it schedules by priority, and if so whether lower numbers go first.
func (c *Client) SGLangPriorities(ctx context.Context) (enabled, lowFirst bool, err error) {
	var info struct {
		Policy   *string `json:"schedule_policy"`
		Enabled  bool    `json:"enable_priority_scheduling"`
		LowFirst bool    `json:"schedule_low_priority_values_first"`
	}
	err = c.callJSON(ctx, askTimeout, c.root+"/server_info", nil, &info)
	if status(err) == http.StatusNotFound {
		err = c.callJSON(ctx, askTimeout, c.root+"/get_server_info", nil, &info) // its name in older releases
	}
	if err == nil && info.Policy == nil && !info.Enabled {
		err = errors.New("the reply has none of the scheduler's settings")
	}
	return info.Enabled, info.LowFirst, err
}

// RouterWorkers returns how many servers are behind the address if it is vllm-router's, and otherwise 0.
func (c *Client) RouterWorkers(ctx context.Context) int {
	var reply struct{ URLs []string }
	_ = c.callJSON(ctx, askTimeout, c.root+"/list_workers", nil, &reply) // other servers have no such page
	return len(reply.URLs)
}

// Version returns the version that a vLLM server reports, or "".
func (c *Client) Version(ctx context.Context) string {
	var reply struct{ Version string }
	_ = c.callJSON(ctx, askTimeout, c.root+"/version", nil, &reply) // other servers have no such page
	return c.excerpt(reply.Version)
}
