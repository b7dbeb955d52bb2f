package wording

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
)

func Blocked(reason string) string {
	switch reason {
	case event.BlockedGrammar:
		return "blocked while its grammar compiles"
	case event.BlockedRemoteKV:
		return "blocked while its KV is fetched"
	case event.BlockedLoRA:
		return "blocked with no LoRA slot free"
	}
	return "blocked (" + reason + ")"
}

func Unknown(h *history.History, s history.Segment) string {
	switch {
	case s.Word != 0:
		return "waiting, for the engine's reason " + h.Words[s.Word]
	case s.Cause == history.Queued:
		return "waiting; the recording does not say why"
	case h.Observed():
		return "unknown: a client cannot tell waiting from prefill"
	}
	return "unknown: the recording did not see it"
}
