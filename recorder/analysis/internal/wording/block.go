package wording

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
)

func Release(h *history.History, act history.Action) string {
	r := h.Request(act.Req)
	if slices.ContainsFunc(r.Preemptions, func(i int32) bool { return h.Preemptions[i].Time == act.Time }) {
		return ", which was preempted"
	} else if act.Req != 0 && r.End <= act.Time {
		return ", which finished"
	}
	return ""
}
