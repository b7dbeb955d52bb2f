package workload

import (
	"cmp"
	"strconv"

	"github.com/kvreel/kvreel/recorder/input"
)

// servingSim is LLMServingSim's format. A row is a request, or a session whose sub_requests follow one another.
var servingSim = format{
	name: "llmservingsim",
	is: func(row input.Row) bool {
		return hasAll(row, []string{"input_toks", "output_toks"}) || hasAll(row, []string{"sub_requests", "arrival_time_ns"})
	},
	unit:      "ns",
	blockSize: 16,
	input:     []string{"input_toks"},
	output:    []string{"output_toks"},
	expand:    readServingSimRow,
}

func readServingSimRow(rd *reader, row input.Row) error {
	rd.clock.unit, rd.timed = cmp.Or(rd.clock.unit, "ns"), true // the column's name leaves nothing to guess
	arrival, err := rd.clock.seconds(row.Get("arrival_time_ns"))
	if err != nil {
		return err
	}
	if row.Get("sub_requests").Empty() {
		_, err := rd.take(row, func(r *Request) error {
			r.Arrival = arrival
			return rd.hashTokens(row, r)
		})
		return err
	}
	rd.sessions++
	session := cmp.Or(row.Get("session_id").Label(), "#"+strconv.Itoa(rd.sessions))
	var last []sent
	turn, pause := 0, 0.0 // the tool's time comes after its own row
	for item := range row.Get("sub_requests").Items() {
		call, err := item.Row()
		if err != nil {
			return err
		}
		var tool float64
		r, err := rd.take(call, func(r *Request) (err error) {
			r.Arrival, r.Session, r.Turn = arrival, session, turn+1
			if last != nil {
				r.Arrival, rd.w.Clients.FollowTurns = follows(r, last, pause)+pause, true
			}
			tool, err = secondsOf(call.Get("tool_duration_ns"), "ns")
			return cmp.Or(err, rd.hashTokens(call, r))
		})
		if err != nil {
			return err
		}
		if r != nil {
			last, turn, pause = []sent{{r.Row, r.assumedEnd()}}, turn+1, tool
		}
	}
	return nil
}

// hashTokens names each block of a request after its tokens. The output's count too, if all the prompt's are given.
func (rd *reader) hashTokens(row input.Row, r *Request) error {
	size := cmp.Or(rd.options.HashBlockSize, rd.format.blockSize)
	add := func(list input.Cell, upTo int) error {
		if list.Empty() {
			return nil
		}
		for item := range list.Items() {
			if r.HashedTokens == upTo {
				break
			}
			token, err := item.Int()
			if err != nil {
				return err
			}
			if r.HashedTokens%size == 0 {
				r.HashIDs = append(r.HashIDs, 0)
			}
			id := &r.HashIDs[len(r.HashIDs)-1]
			*id = HashID(scramble(scramble(uint64(*id)+1)+uint64(token)) >> 1)
			r.HashedTokens++
		}
		rd.w.HashBlockSize = size
		return nil
	}
	err := add(row.Get("input_tok_ids"), r.InputLength)
	if err != nil || r.HashedTokens < r.InputLength {
		return err
	}
	return add(row.Get("output_tok_ids"), r.InputLength+r.OutputLength)
}
