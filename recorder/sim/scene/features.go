package scene

import (
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/figure"
	"github.com/kvreel/kvreel/recorder/state"
)

// noticeDrafts counts the drafts of the step that has just completed.
func (n *narrator) noticeDrafts() {
	s := n.state
	for c := range figure.DraftChecks(s.Header, s.Done.Grants, s.Done.Outputs) {
		r := s.Request(c.Req)
		if r == nil {
			continue
		}
		n.requests[r.ID].drafted += c.Proposed
		n.requests[r.ID].accepted += c.Accepted
		if c.Accepted < c.Proposed {
			n.happen("reject", r, 0)
		}
	}
}

func (n *narrator) noticeTier(p *event.Offload) {
	n.tierUsed = p.Used
	for _, job := range p.Started {
		if job.Load {
			n.happen("load", n.state.Request(job.Req), job.Len())
		} else {
			n.happen("store", n.state.Request(job.Req), job.Len())
		}
	}
}

// lastTable counts the entries of a request's table in the last cache group that have a block, and those that have none.
func lastTable(r *state.Request, null int32) (kept, behind int) {
	for _, b := range r.Tables[len(r.Tables)-1] {
		if b == null {
			behind++
		} else {
			kept++
		}
	}
	return kept, behind
}
