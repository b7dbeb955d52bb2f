package workload

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
)

// The settings of the clients, as Options.Clients and Workload.ClientsWith name them.
const (
	MaxConcurrency = "max_concurrency"
	SelfTimed      = "self_timed"
	FollowTurns    = "follow_turns"
	ThinkTime      = "think_time"
)

// After makes a request a later turn of a session. If turns follow, it is sent Think seconds after the last of the
// requests in Rows has ended, in whatever way. One that the workload lacks, or that comes later in it, is not waited for.
type After struct {
	Rows  []int
	Think float64
}

// secondsPerToken is the pace at which a reply is assumed to stream, where a time is needed before any engine has run.
const secondsPerToken = 0.05

// assumedEnd returns when a request would end at that pace.
func (r *Request) assumedEnd() float64 {
	return r.Arrival + float64(float64(r.OutputLength)*secondsPerToken) // the conversion forbids a fused multiply-add
}

// HasTurns reports whether some request can follow another.
func (w *Workload) HasTurns() bool {
	return slices.ContainsFunc(w.Requests, func(r Request) bool { return r.After != nil })
}

// ClientsWith returns the workload's clients with some settings changed. It passes over values that are not theirs.
func (w *Workload) ClientsWith(values map[string]string) (event.Clients, error) {
	c, err := changeClients(w.Clients, values)
	switch {
	case err != nil:
		return c, err
	case c.React() && w.Stepped:
		return c, errors.New("a scenario's requests arrive at steps, so its clients cannot react: leave out --max-concurrency and --follow-turns")
	case c.FollowTurns && !w.Clients.FollowTurns && !w.HasTurns():
		return c, errors.New("no session here has a second turn, so none can follow: --follow-turns and --think-time need a workload with sessions")
	}
	return c, nil
}

func changeClients(c event.Clients, values map[string]string) (event.Clients, error) {
	// A think time makes turns follow, so it goes before the setting that may say otherwise.
	for _, name := range []string{MaxConcurrency, SelfTimed, ThinkTime, FollowTurns} {
		text, given := values[name]
		if !given {
			continue
		}
		text = strings.TrimSpace(text)
		var err error
		usable, want := true, "true or false"
		switch name {
		case MaxConcurrency:
			c.MaxConcurrency, err = strconv.Atoi(text)
			usable, want = c.MaxConcurrency >= 0, "a number of requests, or 0 for no limit"
		case SelfTimed:
			c.SelfTimed, err = strconv.ParseBool(text)
		case FollowTurns:
			c.FollowTurns, err = strconv.ParseBool(text)
		case ThinkTime:
			c.ThinkTime, c.FollowTurns = new(float64), true
			*c.ThinkTime, err = strconv.ParseFloat(text, 64)
			usable, want = *c.ThinkTime >= 0 && *c.ThinkTime <= MaxSeconds, "a number of seconds, such as 0 or 2.5"
		}
		if err != nil || !usable {
			return c, fmt.Errorf("%s is %.40q: it must be %s", name, text, want)
		}
	}
	return c, nil
}

// DescribeClients says in words which kind of arrival c gives the workload.
func (w *Workload) DescribeClients(c event.Clients) string {
	switch {
	case w.Stepped:
		return "at the scenario's steps"
	case !c.FollowTurns && w.timesAssumed:
		return fmt.Sprintf("%v (turns do not follow, and the file has no times for them: replies are assumed to take %g s a token)", c, secondsPerToken)
	case c.FollowTurns && c.ThinkTime == nil && w.thinkGuessed:
		return fmt.Sprintf("%v (the file has none: it is taken as the gap between turns, less %g s an output token; see --think-time)", c, secondsPerToken)
	}
	return c.String()
}

// chooseClients applies the options to the clients that the file implies. The requests are in order.
func (w *Workload) chooseClients(o Options) (err error) {
	if !w.Stepped && !w.HasTurns() {
		w.linkSessions()
	}
	values := map[string]string{}
	if o.RequestRate > 0 || o.TimeScale != 0 && o.TimeScale != 1 { // whoever sets the times means them to count
		values[SelfTimed] = strconv.FormatBool(!math.IsInf(o.RequestRate, 1))
	}
	maps.Copy(values, o.Clients)
	w.Clients, err = w.ClientsWith(values)
	return err
}

// linkSessions lets the turns of a trace with sessions and no think times follow one another.
func (w *Workload) linkSessions() {
	latest := map[string]*Request{}
	for i := range w.Requests {
		r := &w.Requests[i]
		if r.Session == "" {
			continue
		}
		if last := latest[r.Session]; last != nil {
			r.After, w.thinkGuessed = &After{Rows: []int{last.Row}, Think: max(0, r.Arrival-last.assumedEnd())}, true
		}
		latest[r.Session] = r
	}
}

// renumber makes each request's Row its place.
func (w *Workload) renumber() {
	places := map[int]int{}
	linked := w.HasTurns()
	for i := range w.Requests {
		if linked {
			places[w.Requests[i].Row] = i
		}
		w.Requests[i].Row = i
	}
	for i := range w.Requests {
		if after := w.Requests[i].After; after != nil {
			var rows []int
			for _, row := range after.Rows {
				if place, kept := places[row]; kept {
					rows = append(rows, place)
				}
			}
			after.Rows = rows
		}
	}
}

// Drop removes some requests. A turn that followed one of them follows what that one did.
func (w *Workload) Drop(unwanted func(Request) bool) {
	dropped := map[int][]int{} // by row: the rows that it followed
	for i := range w.Requests {
		r := &w.Requests[i]
		var rows []int
		if r.After != nil {
			for _, row := range r.After.Rows {
				if earlier, gone := dropped[row]; gone {
					rows = append(rows, earlier...)
				} else {
					rows = append(rows, row)
				}
			}
			slices.Sort(rows)
			rows = slices.Compact(rows)
			r.After = &After{Rows: rows, Think: r.After.Think}
		}
		if unwanted(*r) {
			dropped[r.Row] = rows
		}
	}
	w.Requests = slices.DeleteFunc(w.Requests, unwanted)
}
