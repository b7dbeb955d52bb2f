package report

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/analysis"
)

// savedRequest is a request, as told by the save that shows most of it.
type savedRequest struct {
	*requestReport
	Saves []string `json:"saves"` // all that hold it

	loose bool
}

// saveSearch collects the requests that an id names. Saves may overlap, and then a request is in several.
type saveSearch struct {
	id        string
	found     []*savedRequest
	truncated bool
	hints     []string // one for each save, latest first
}

func (s *saveSearch) include(path string, run *Run) {
	s.hints = append(s.hints, run.searchHint(s.id))
	for _, request := range run.Find(s.id) {
		switch {
		case len(s.found) > 0 && s.found[0].loose && !request.Loose:
			s.found, s.truncated = nil, false
		case len(s.found) > 0 && !s.found[0].loose && request.Loose:
			return
		case len(s.found) == mostExplained:
			s.truncated = true
			return
		}
		s.add(path, match{run, request}.explain(), request.Loose)
	}
}

func (s *saveSearch) add(path string, r *requestReport, loose bool) {
	i := slices.IndexFunc(s.found, func(known *savedRequest) bool {
		return known.ID == r.ID && known.Req == r.Req && known.Start == r.Start
	})
	if i < 0 {
		s.found = append(s.found, &savedRequest{r, []string{path}, loose})
		return
	}
	known := s.found[i]
	known.Saves = slices.Insert(known.Saves, 0, path)
	if r.explainedSeconds() > known.explainedSeconds() {
		known.requestReport = r
	}
}

// explainedSeconds returns for how much of the request's life its recording has a cause.
func (r *requestReport) explainedSeconds() (seconds float64) {
	for _, part := range r.Life.Parts {
		if part.Cause != analysis.CauseUnknown {
			seconds += part.Seconds
		}
	}
	return seconds
}

func (s *saveSearch) answer(folder string) (Answer, error) {
	switch len(s.found) {
	case 0:
		return nil, notFound(s.id, commonHint(s.hints), "the saves in "+folder+" cover only the time around their triggers")
	case 1:
		return s.found[0], nil
	}
	slices.SortStableFunc(s.found, func(x, y *savedRequest) int { return byArrival(x.requestReport, y.requestReport) })
	return &savedRequests{s.found, s.truncated}, nil
}

func (r *savedRequest) print(p *page) {
	r.requestReport.print(p)
	if len(r.Saves) > 1 {
		p.heading("The saves that hold it")
		p.wrap(2, strings.Join(r.Saves, " "))
	}
}

// savedRequests lists the requests that an id names in a folder of saves.
type savedRequests struct {
	Requests  []*savedRequest `json:"requests"`
	Truncated bool            `json:"truncated,omitempty"` // there may be more than mostExplained
}

func (r *savedRequests) print(p *page) {
	count := Count(len(r.Requests))
	if r.Truncated {
		count = "At least " + count
	}
	p.line("%s requests match (a save's name with --request NAME explains one)", count)
	var requests []*requestReport
	for _, found := range r.Requests {
		requests = append(requests, found.requestReport)
	}
	printMatches(p, requests, len(requests))
}
