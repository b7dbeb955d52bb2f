package replay

import (
	"testing"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/vllm"
	"github.com/kvreel/kvreel/recorder/vllm/client"
	"github.com/kvreel/kvreel/recorder/workload"
)

func TestOnlySettingsThatAllEnginesHaveAreReported(t *testing.T) {
	s := &Session{settings: map[string]any{"max_model_len": 512}, model: client.Model{MaxModelLen: 512}}
	s.takeSettings([]vllm.Recording{
		{Header: &event.Header{Settings: event.Settings{BlockSize: 16, MaxModelLen: 512, MaxNumSeqs: 8}}},
		{Header: &event.Header{Settings: event.Settings{BlockSize: 16, MaxModelLen: 256, MaxNumSeqs: 4}}},
	})
	if s.settings["block_size"] != 16 || s.settings["max_num_seqs"] != nil || s.settings["max_model_len"] != nil || s.model.MaxModelLen != 256 {
		t.Errorf("the settings are %v, and requests may have %d tokens", s.settings, s.model.MaxModelLen)
	}
}

func TestSessionIDsAreSafeInAHeader(t *testing.T) {
	w := &workload.Workload{Requests: []workload.Request{{Session: "u7"}, {Session: "é\r\n1"}, {Session: "é\r\n2"}, {Session: "é\r\n1"}, {}}}
	ids := new(Session).sessionIDs(w)
	if ids[0] != "u7" || ids[1] != ids[3] || ids[1] == ids[2] || len(ids[1]) != len("session-0123456789abcdef") || ids[4] != "" {
		t.Errorf("got %q", ids)
	}
}
