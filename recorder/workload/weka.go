package workload

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"

	"github.com/kvreel/kvreel/recorder/input"
)

// weka is the format of WEKA's coding-agent traces (github.com/callanjfox/kv-cache-tester): an object for each
// conversation, whose list of requests may hold sub-agents with lists of their own.
var weka = format{
	name:      "weka",
	is:        isWeka,
	unit:      "s",
	blockSize: 64,
	input:     []string{"in"},
	output:    []string{"out"},
	hashes:    []string{"hash_ids"},
	expand:    readConversation,
}

func isWeka(row input.Row) bool {
	for item := range row.Get("requests").Items() {
		first, err := item.Row()
		return err == nil && (first.Has("in") && first.Has("out") || isSubagent(first))
	}
	return row.Has("requests") && row.Has("hash_id_scope")
}

func isSubagent(entry input.Row) bool { return entry.Get("type").Text() == "subagent" }

// conversation is what the agents of one conversation have in common.
type conversation struct {
	*reader
	session string
	// perAgent says that a hash id means one thing only within an agent's own requests, as in files that name no scope.
	perAgent bool
}

func readConversation(rd *reader, row input.Row) error {
	if !row.Has("requests") {
		return row.Get("requests").Errorf("is missing")
	}
	if err := rd.declareBlockSize(row.Get("block_size")); err != nil {
		return err
	}
	rd.sessions++
	c := conversation{reader: rd, session: row.Get("id").Label()}
	if c.session == "" || rd.sessionNames[c.session] {
		c.session += "#" + strconv.Itoa(rd.sessions)
	}
	if rd.sessionNames == nil {
		rd.sessionNames = map[string]bool{}
	}
	rd.sessionNames[c.session], rd.timed = true, true
	scope := uint64(0)
	switch cell := row.Get("hash_id_scope"); cmp.Or(cell.Label(), "per_context") {
	case "per_context":
		c.perAgent, scope = true, rd.newScope()
	case "local":
		scope = rd.newScope()
	case "global":
	default:
		return fmt.Errorf("hash_id_scope is %s: it must be local, global or per_context", input.Quote(cell.Label()))
	}
	_, err := c.readAgent(row.Get("requests"), 0, scope, nil)
	return err
}

// declareBlockSize takes a file's own word for the tokens to a hash id.
func (rd *reader) declareBlockSize(c input.Cell) error {
	if c.Empty() {
		return nil
	}
	size, err := positive(c)
	switch {
	case err != nil:
		return err
	case rd.declaredBlockSize != 0 && size != rd.declaredBlockSize:
		return fmt.Errorf("block_size is %d here and was %d before; read these traces apart", size, rd.declaredBlockSize)
	}
	rd.declaredBlockSize = size
	return nil
}

func (rd *reader) newScope() uint64 {
	rd.scopes++
	return scramble(rd.scopes)
}

// agentTurn is a request with its times in the trace.
type agentTurn struct {
	sent
	start float64
}

// readAgent reads the requests of an agent that began at start, after the request last (nil for the main agent).
// It returns the agent's last request, or last again if it made none.
func (c conversation) readAgent(list input.Cell, start float64, scope uint64, last *agentTurn) (*agentTurn, error) {
	var (
		running []*agentTurn // the last requests of the sub-agents that it has yet to hear from
		ids     []HashID     // of its last request
		turn    int
		origin  = -1.0
	)
	for item := range list.Items() {
		entry, t, err := readEntry(item)
		if err != nil {
			if err := c.leaveOut(err); err != nil {
				return nil, err
			}
			continue
		}
		if origin < 0 {
			origin = originOf(t, start)
		}
		t += origin
		if isSubagent(entry) {
			inner := scope
			if c.perAgent {
				inner = c.newScope()
			}
			final, err := c.readAgent(entry.Get("requests"), t, inner, last)
			if err != nil {
				return nil, err
			}
			if final != last {
				running = append(running, final)
			}
			continue
		}
		var took float64
		r, err := c.take(entry, func(r *Request) (err error) {
			if took, err = secondsOf(entry.Get("api_time"), "s"); err != nil {
				return err
			}
			r.Arrival, r.Session, r.Turn = t, c.session, turn+1
			if running, err = waitForAgents(r, entry.Get("think_time"), last, running); err == nil {
				ids = c.scopeIDs(r, scope, ids)
			}
			return err
		})
		if err != nil {
			return nil, err
		}
		if r != nil {
			turn, last = turn+1, &agentTurn{sent{r.Row, t + took}, t}
			if entry.Get("api_time").Empty() {
				last.end = r.assumedEnd()
			}
		}
	}
	return last, nil
}

func readEntry(item input.Cell) (entry input.Row, t float64, err error) {
	if entry, err = item.Row(); err != nil {
		return entry, 0, err
	}
	if _, err := entry.Get("t").Float(); err != nil { // secondsOf would take a missing time for 0
		return entry, 0, err
	}
	t, err = secondsOf(entry.Get("t"), "s")
	return entry, t, err
}

// originOf returns what an agent's times count from. WEKA counts a sub-agent's from its start, and the copies that
// SemiAnalysis publishes from the conversation's, so that the first is not before the start.
func originOf(first, start float64) float64 {
	const rounding = 0.001
	if first < start-rounding {
		return start
	}
	return 0
}

// waitForAgents makes r follow its agent's last request, and the sub-agents that had made their last by then. It returns
// the others, which ran on in the background.
func waitForAgents(r *Request, thinkTime input.Cell, last *agentTurn, running []*agentTurn) ([]*agentTurn, error) {
	think, err := secondsOf(thinkTime, "s")
	if err != nil {
		return running, err
	}
	var earlier []sent
	if last != nil {
		earlier = append(earlier, last.sent)
	}
	// The file's think time counts from the same agent's last reply, so it includes the time that sub-agents took.
	own := r.Turn > 1 && !thinkTime.Empty()
	running = slices.DeleteFunc(running, func(final *agentTurn) bool {
		done := final.start <= r.Arrival
		if done {
			earlier, own = append(earlier, final.sent), false
		}
		return done
	})
	end := follows(r, earlier, think)
	if r.After != nil && !own {
		r.After.Think = max(0, r.Arrival-end)
	}
	return running, nil
}

// scopeIDs keeps r's hash ids apart from those of other scopes, and returns them. An agent's prompt mostly extends its
// last, whose ids are given, and then the two share their memory.
func (c conversation) scopeIDs(r *Request, scope uint64, last []HashID) []HashID {
	if scope != 0 {
		for k, id := range r.HashIDs {
			r.HashIDs[k] = HashID(scramble(uint64(id)+scope) >> 1)
		}
	}
	if n := len(last); n > 0 && n <= len(r.HashIDs) && slices.Equal(last, r.HashIDs[:n]) {
		if len(r.HashIDs) <= cap(last) {
			c.hashIDs -= n
		}
		r.HashIDs = append(last, r.HashIDs[n:]...) //nolint:gocritic // sharing is the point
	}
	ids := r.HashIDs
	r.HashIDs = slices.Clip(ids)
	return ids
}

var conversationFile = regexp.MustCompile(`(?i)^[^.].*\.jsonl?(\.gz|\.zst)?$`)

// readFolder reads a folder of WEKA's conversations, in the order of their names.
func readFolder(name string, options Options) (*Workload, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(name)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool { return e.IsDir() || !conversationFile.MatchString(e.Name()) })
	rd := &reader{options: options, w: &Workload{Name: name}}
	rd.begin(&weka)
	var others []error
	for i, entry := range entries {
		rd.progress = func() (int64, int64) { return int64(i), int64(len(entries)) }
		other, err := rd.readConversations(filepath.Join(name, entry.Name()))
		if err != nil {
			return nil, err
		}
		if other != nil {
			others = append(others, other)
		}
	}
	if len(others) == len(entries) || cmp.Or(options.Format, weka.name) != weka.name {
		return nil, errNoConversations
	}
	if len(others) > 0 {
		rd.w.notef("passed over %s with no conversation; the first is %v", count(len(others), "file"), others[0])
	}
	if err := rd.end(); err != nil {
		return nil, err
	}
	return rd.w, rd.w.arrange(options)
}

// readConversations reads one file of a folder. If it is of another kind, or broken from the start, other says so.
func (rd *reader) readConversations(path string) (other, err error) {
	if rd.file, err = input.Open(path); err != nil {
		return nil, err
	}
	defer rd.file.Close()
	table, err := rd.file.Table(isWeka)
	if errors.Is(err, input.ErrLimit) {
		return nil, err
	} else if err != nil {
		return err, nil
	}
	return nil, rd.readNested(table)
}
