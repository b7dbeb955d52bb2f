//go:build vllm

package vllm_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/state"
)

// ending is how a request ended, and after how many tokens.
type ending struct {
	Reason string
	Tokens int
}

// sendStopStrings sends requests that end on a stop string, or nearly do. It returns what the API said, by request id.
func sendStopStrings(t *testing.T, url string) map[string]ending {
	t.Helper()
	ask := func(tokens int, more settings) (text string, end ending) {
		var reply struct {
			Choices []struct {
				Text   string
				Reason string `json:"finish_reason"`
			}
			Usage struct {
				Tokens int `json:"completion_tokens"`
			}
		}
		data, err := complete(t.Context(), url, secret, tokens, more)
		if err == nil {
			err = json.Unmarshal(data, &reply)
		}
		if err != nil {
			t.Fatal(err)
		}
		return reply.Choices[0].Text, ending{reply.Choices[0].Reason, reply.Usage.Tokens}
	}
	// The stand-in model says the same each time, and each of its tokens is a word.
	text, _ := ask(60, nil)
	words := strings.Fields(text)
	told := map[string]ending{}
	for i, c := range []struct {
		maxTokens int
		more      settings
		want      ending
	}{
		{200, settings{"stop": words[0]}, ending{event.FinishStop, 1}},
		{200, settings{"stop": []string{"never", words[49]}}, ending{event.FinishStop, 50}},
		{200, settings{"stop": strings.Join(words[20:40], " ")}, ending{event.FinishStop, 40}},
		{200, settings{"stop": []string{words[3], words[45]}, "min_tokens": 30}, ending{event.FinishStop, 46}},
		// The scheduler ends these two itself, for their length, and is never told of the stop string.
		{30, settings{"stop": words[29]}, ending{event.FinishStop, 30}},
		{31, settings{"stop": words[29]}, ending{event.FinishStop, 30}},
		{30, settings{"stop": words[30]}, ending{event.FinishLength, 30}},
	} {
		id := fmt.Sprint("stop", i)
		c.more["request_id"] = id
		if _, told[id] = ask(c.maxTokens, c.more); told[id] != c.want {
			t.Errorf("with %v the API says %v, where the test expects %v", c.more, told[id], c.want)
		}
	}
	return told
}

// wantEndings expects the recording to say of those requests what the API did.
func wantEndings(t *testing.T, path string, told map[string]ending) {
	t.Helper()
	got, live := map[string]ending{}, map[int]*state.Request{}
	fold(t, path, func(e *event.Event, s *state.State) {
		for _, op := range opsOf(e) {
			if r := live[op.Req]; op.Kind == event.OpFinish && strings.HasPrefix(r.ID, "cmpl-stop") {
				got[strings.Split(r.ID, "-")[1]] = ending{op.Reason, r.Generated - op.Tokens}
			}
		}
		for _, r := range slices.Concat(s.Running, s.Waiting) {
			live[r.Req] = r
		}
	})
	if diff := cmp.Diff(told, got); diff != "" {
		t.Errorf("(-API +recording):\n%s", diff)
	}
}

func opsOf(e *event.Event) []event.Op {
	switch p := e.Payload.(type) {
	case *event.Schedule:
		return p.Ops
	case *event.Complete:
		return p.Ops
	case *event.Change:
		return p.Ops
	}
	return nil
}
