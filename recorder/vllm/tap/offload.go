package tap

import (
	"slices"

	"github.com/kvreel/kvreel/recorder/event"
)

// rawOffload is what the plugin's offload.py saw of the CPU tier during one call.
type rawOffload struct {
	Evicted []rawChunks `json:"evicted"`
	Started []struct {
		Job    int         `json:"job"`
		ID     string      `json:"id"`
		Load   bool        `json:"load"`
		Chunks []rawChunks `json:"chunks"`
	} `json:"started"`
	Finished []string `json:"finished"`
	Done     []int    `json:"done"`
	Untold   bool     `json:"untold"` // something else happened to it, such as a reset
	Used     int      `json:"used"`
}

type rawChunks struct {
	Group  int    `json:"group"`
	Hashes []hash `json:"hashes"`
}

// decidedOffload returns what a call to schedule did to the CPU tier, or nil.
func (s *Stream) decidedOffload(raw *rawOffload) *event.Offload {
	defer clear(s.ended)
	if raw == nil {
		return nil
	}
	o := &event.Offload{Evicted: s.chunks(raw.Evicted), Used: raw.Used}
	for _, t := range raw.Started {
		req := s.ended[t.ID] // 0 if it finished before the attach
		if r := s.live[t.ID]; r != nil {
			req = r.Req
		}
		o.Started = append(o.Started, event.Transfer{Job: t.Job, Req: req, Load: t.Load, Chunks: s.chunks(t.Chunks)})
	}
	for _, id := range raw.Finished {
		if req := s.ended[id]; req != 0 {
			o.Finished = append(o.Finished, req)
		}
	}
	if len(o.Evicted)+len(o.Started)+len(o.Finished) == 0 {
		return nil
	}
	return o
}

func (s *Stream) chunks(raws []rawChunks) (list []event.Chunks) {
	for _, raw := range raws {
		i := slices.IndexFunc(list, func(c event.Chunks) bool { return c.Group == raw.Group })
		if i < 0 {
			i, list = len(list), append(list, event.Chunks{Group: raw.Group})
		}
		list[i].IDs = list[i].IDs.AppendRange(s.ids.list(raw.Hashes), 0, len(raw.Hashes))
	}
	return list
}

// withTransferEnds puts the end of transfers before a call's events, and word of any other change to the tier after them.
func (s *Stream) withTransferEnds(events []*event.Event, raw *rawOffload, now float64) []*event.Event {
	if raw == nil {
		return events
	}
	if len(raw.Done) > 0 {
		events = slices.Insert(events, 0, s.event(now, &event.Offload{Done: raw.Done, Used: raw.Used}))
	}
	if raw.Untold {
		events = append(events, s.event(now, &event.Offload{Used: raw.Used}))
	}
	return events
}
