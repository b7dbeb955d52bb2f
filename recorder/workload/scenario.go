package workload

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/kvreel/kvreel/recorder/input"
)

// formatScenario is one JSON object with engine settings under "config" and requests that arrive at steps.
const formatScenario = "scenario"

func isScenario(row input.Row) bool {
	for first := range row.Get("requests").Items() {
		return first.IsObject() && !isWeka(row)
	}
	return row.Has("requests") && row.Has("config")
}

// readScenario stops at the first bad request, since a scenario without one is another scenario.
func (rd *reader) readScenario(file input.Row) error {
	w := rd.w
	w.Format, w.TimeUnit, w.Stepped = formatScenario, unitStep, true
	if err := rd.readScenarioSettings(file); err != nil {
		return err
	}
	for item := range file.Get("requests").Items() {
		r, err := rd.scenarioRequest(item)
		if r.Row = len(w.Requests); err != nil {
			return fmt.Errorf("requests[%d]: %w", r.Row, err)
		}
		if err := rd.add(r); err != nil {
			return err
		}
	}
	if len(w.Requests) == 0 {
		return rd.nothingUsable()
	}
	return nil
}

func (rd *reader) readScenarioSettings(file input.Row) error {
	w, config, requests := rd.w, file.Get("config"), file.Get("requests")
	w.Extra = map[string]json.RawMessage{}
	for _, c := range file.Cells {
		if c.Name != config.Name && c.Name != requests.Name {
			w.Extra[c.Name] = json.RawMessage(c.JSON())
		}
	}
	size := 0
	if !config.Empty() {
		settings, err := config.Row()
		if err != nil {
			return err
		}
		if w.Config, err = plainConfig(settings); err != nil {
			return fmt.Errorf("config: %w", err)
		}
		if cell := settings.Get("block_size"); !cell.Empty() {
			if size, err = positive(cell); err != nil {
				return fmt.Errorf("config: %w", err)
			}
		}
	}
	w.HashBlockSize = cmp.Or(rd.options.HashBlockSize, size, 16)
	return nil
}

// plainConfig writes the settings again with 16.0 and "16" as 16, so that they decode into integer fields.
func plainConfig(settings input.Row) (json.RawMessage, error) {
	plain := map[string]any{}
	for _, c := range settings.Cells {
		plain[c.Name] = json.RawMessage(c.JSON())
		if n, err := c.Int(); err == nil {
			plain[c.Name] = n
		} else if !json.Valid([]byte(c.JSON())) {
			return nil, c.Errorf("is not a finite number")
		}
	}
	return json.Marshal(plain)
}

func (rd *reader) scenarioRequest(item input.Cell) (r Request, err error) {
	row, err := item.Row()
	if err != nil {
		return r, err
	}
	r.ID, r.Session = row.Get("id").Label(), row.Get("session").Label()
	if prompt, reply := row.Get("prompt").Text(), row.Get("reply").Text(); prompt != "" || reply != "" {
		r.Text = &Text{Prompt: prompt, Reply: reply}
	}
	if r.InputLength, err = positive(row.Get("input_length")); err != nil {
		return r, err
	}
	if r.OutputLength, err = positive(row.Get("output_length")); err != nil {
		return r, err
	}
	if r.Priority, err = optionalInt(row.Get("priority")); err != nil {
		return r, err
	}
	if r.Turn, err = optionalInt(row.Get("turn")); err != nil {
		return r, err
	}
	if r.ArrivalStep, err = stepOf(row.Get("arrival_step")); err != nil {
		return r, err
	}
	if cell := row.Get("abort_step"); !cell.Empty() {
		r.Abort = &Abort{}
		if r.Abort.Step, err = stepOf(cell); err != nil {
			return r, err
		}
	}
	err = rd.scenarioHashes(row, &r)
	return r, err
}

// scenarioHashes reads hash_ids, which cover the prompt unless hashed_tokens says how far they go.
func (rd *reader) scenarioHashes(row input.Row, r *Request) (err error) {
	ids := row.Get("hash_ids")
	if r.HashIDs, err = rd.hashes(ids); err != nil || len(r.HashIDs) == 0 {
		return err
	}
	r.HashedTokens = r.InputLength
	if cell := row.Get("hashed_tokens"); !cell.Empty() {
		if r.HashedTokens, err = positive(cell); err != nil {
			return err
		}
		if r.HashedTokens > r.InputLength+r.OutputLength {
			return cell.Errorf("is more than the prompt and the output together")
		}
	}
	size := rd.w.HashBlockSize
	if want := (r.HashedTokens + size - 1) / size; len(r.HashIDs) != want {
		return fmt.Errorf("hash_ids has %s, but %d tokens in blocks of %d need %d", count(len(r.HashIDs), "id"), r.HashedTokens, size, want)
	}
	return nil
}

func positive(c input.Cell) (int, error) {
	n, err := tokensOf(c)
	if err == nil && n == 0 {
		err = c.Errorf("must be at least 1")
	}
	return n, err
}

func stepOf(c input.Cell) (int, error) {
	n, err := c.Int()
	if err == nil && (n < 0 || n > MaxSeconds) {
		err = c.Errorf("must be from 0 to %.0f", MaxSeconds)
	}
	return int(n), err
}
