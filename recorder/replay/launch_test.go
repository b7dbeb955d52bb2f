package replay

import (
	"regexp"
	"strings"
	"testing"
)

func TestCompleteCommand(t *testing.T) {
	t.Setenv("VLLM_API_KEY", "")
	const details = " --enable-prompt-tokens-details"
	for command, want := range map[string]string{
		"vllm serve m":                           details + ` --port (\d+) --host 127.0.0.1 http://127.0.0.1:\d+ env`,
		"vllm serve m --host ::":                 details + ` --port \d+ http://\[::1\]:\d+ env`,
		"vllm serve m --port 1 --port=2":         details + " http://127.0.0.1:2 env",
		"vllm serve m --port 3 --api_key own":    details + " http://127.0.0.1:3 own",
		"engine --host 0.0.0.0 --port 4":         " http://127.0.0.1:4 env",
		"sh -c 'vllm serve m --host h --port 5'": details + " http://h:5 env",

		"vllm serve m --port 6 --no-enable-prompt-tokens-details": " http://127.0.0.1:6 env",
	} {
		s := Session{Target: Target{Command: strings.Fields(command), APIKey: "env"}}
		if err := s.completeCommand(); err != nil {
			t.Fatal(err)
		}
		got := strings.Join(append(s.Command, s.BaseURL, s.APIKey), " ")
		if !regexp.MustCompile("^" + regexp.QuoteMeta(command) + want + "$").MatchString(got) {
			t.Errorf("got %q, want %q", got, command+want)
		}
	}
}

func TestKeyIsHiddenWhereverTheLogIsCut(t *testing.T) {
	const log = "args: sk-sk-secret, sk-sec and sk-secret\n"
	for cut := range len(log) {
		var out strings.Builder
		h := keyHider{out: &out, key: []byte("sk-secret")}
		_, _ = h.Write([]byte(log[:cut]))
		_, _ = h.Write([]byte(log[cut:]))
		if want := "args: sk-[API key], sk-sec and [API key]\n"; out.String() != want {
			t.Errorf("cut at %d: got %q", cut, out.String())
		}
	}
}

func TestEveryKeyOfTheCommandIsHidden(t *testing.T) {
	const command = "vllm serve m --api-key first second --hf_token=third\n"
	var out strings.Builder
	s := Session{Target: Target{Command: strings.Fields(command), EngineLog: &out}}
	_, _ = s.engineLog().Write([]byte(command))
	if want := "vllm serve m --api-key [API key] [API key] --hf_token=[API key]\n"; out.String() != want {
		t.Errorf("got %q", out.String())
	}
}
