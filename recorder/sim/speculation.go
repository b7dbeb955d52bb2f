package sim

import (
	"cmp"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kvreel/kvreel/recorder/internal/kvspec"
)

// assumedAcceptance is the share of drafts that are accepted where nothing says otherwise.
const assumedAcceptance = 0.6

// drafterKeys are what a recording says of its drafter, which may differ from what its method usually has.
var drafterKeys = []string{"num_lookahead_tokens", "num_prefill_lookahead_tokens", "num_hash_lookahead_tokens", "max_num_new_slots_for_drafting"}

// unpackSpeculativeConfig replaces vLLM's --speculative-config with the settings that it holds.
func (v values) unpackSpeculativeConfig() error {
	config, given := v["speculative_config"]
	if delete(v, "speculative_config"); !given || config.text == "" {
		return nil
	}
	if config.text == "None" {
		v["num_speculative_tokens"] = value{"0", config.carried}
		return nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal([]byte(config.text), &fields); err != nil {
		return fmt.Errorf(`speculative_config must be JSON, such as {"method": "eagle3", "num_speculative_tokens": 3}: %w`, err)
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text := unquoted(fields[name])
		switch name {
		case "method":
			v["speculative_method"] = value{text, config.carried}
		case "num_speculative_tokens":
			v[name] = value{text, config.carried}
		case "model", "prompt_lookup_min", "prompt_lookup_max", "draft_tensor_parallel_size", "quantization", "revision":
		default: // the others may change what is scheduled
			return fmt.Errorf("speculative decoding with %.60q %w", name, ErrUnsupported)
		}
	}
	if fields["method"] == nil && unquoted(fields["model"]) == "ngram" { // vLLM's older way to ask for it
		fields["method"], v["speculative_method"] = fields["model"], value{"ngram", config.carried}
	}
	if fields["method"] == nil || fields["num_speculative_tokens"] == nil {
		return fmt.Errorf(`speculative_config needs both "method" and "num_speculative_tokens": the drafter's checkpoint is not read`)
	}
	return nil
}

// methodOf returns a speculative method under its present name. vLLM takes each family's, such as deepseek_mtp, for mtp.
func methodOf(name string) string {
	if strings.HasSuffix(name, "_mtp") {
		return "mtp"
	}
	return name
}

// reconcileDrafter keeps how good a recorded drafter is when it is asked for another number of drafts.
func (c *Config) reconcileDrafter(carried, asked values) {
	was, drafts := carried.number("num_speculative_tokens"), asked.number("num_speculative_tokens")
	method := methodOf(asked.text("speculative_method"))
	newMethod := method != "" && method != methodOf(carried.text("speculative_method"))
	if !newMethod && (asked.text("num_speculative_tokens") == "" || drafts == was) {
		return
	}
	for _, name := range drafterKeys {
		delete(carried, name)
	}
	rate, err := strconv.ParseFloat(carried.text("draft_acceptance_rate"), 64)
	if delete(carried, "draft_acceptance_rate"); err == nil && !newMethod && min(was, drafts) > 0 && max(was, drafts) <= kvspec.MaxDrafts {
		carried["draft_acceptance_rate"] = value{strconv.FormatFloat(acceptedShare(draftChance(rate, was), drafts), 'g', 4, 64), true}
		if asked.text("draft_acceptance_rate") == "" {
			c.notef("with another number of drafts each keeps its chance of being accepted, so at %d the acceptance rate is %s", drafts, carried.text("draft_acceptance_rate"))
		}
	}
}

// setDrafter works out what the scheduler knows of the drafter.
func (c *Config) setDrafter(v values) error {
	d := &c.Speculation
	if d.Drafts == 0 {
		c.drafter = ""
		return nil
	}
	if c.drafter == "" && v["num_speculative_tokens"].carried {
		c.drafter = "ngram"
		c.notef("the workload does not name its speculative method, so n-gram's rules are followed; --speculative-method names another")
	}
	switch c.drafter = cmp.Or(methodOf(c.drafter), "eagle"); c.drafter {
	case "ngram", "ngram_gpu", "suffix":
	case "eagle", "eagle3", "mtp":
		*d = kvspec.Speculation{Drafts: d.Drafts, Lookahead: d.Drafts, PrefillLookahead: 1}
	case "draft_model":
		*d = kvspec.Speculation{Drafts: d.Drafts, Lookahead: d.Drafts, InputSlots: 1}
	default:
		return fmt.Errorf("speculative decoding by %.40q (the methods are ngram, suffix, eagle, eagle3, mtp and draft_model) %w", c.drafter, ErrUnsupported)
	}
	for name, field := range map[string]*int{
		"num_lookahead_tokens": &d.Lookahead, "num_prefill_lookahead_tokens": &d.PrefillLookahead, "max_num_new_slots_for_drafting": &d.InputSlots,
	} {
		if v.text(name) != "" {
			*field = v.number(name)
		}
	}
	if c.EnablePrefixCaching || c.offloads(v) {
		d.HashLookahead = cmp.Or(v.number("num_hash_lookahead_tokens"), d.PrefillLookahead)
	}
	if v.text("draft_acceptance_rate") == "" {
		c.acceptance = assumedAcceptance
		c.notef("%.0f%% of drafts are assumed to be accepted: give the rate that vLLM logs with --draft-acceptance-rate", 100*assumedAcceptance)
	}
	if !(c.acceptance >= 0 && c.acceptance <= 1) {
		return fmt.Errorf("draft_acceptance_rate is %g: it must be from 0 to 1", c.acceptance)
	}
	return nil
}

// acceptedShare returns the share of drafts that are accepted, if each has that chance once those before it have been.
func acceptedShare(chance float64, drafts int) float64 {
	accepted := 0.0
	for range drafts {
		accepted = float64(chance * (1 + accepted))
	}
	return accepted / float64(drafts)
}

// draftChance is the inverse of acceptedShare.
func draftChance(share float64, drafts int) float64 {
	low, high := 0.0, 1.0
	for range 53 {
		if middle := (low + high) / 2; acceptedShare(middle, drafts) < share {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// luck tells a request from the others, in a way that lasts when its recording is run again. Clients that react send
// in another order than their workload's, so there its place does not last.
func (r *Request) luck() uint32 {
	if r.Cause == nil {
		return uint32(r.Place)
	}
	return crc32.ChecksumIEEE([]byte(r.ID))
}

// acceptedDrafts draws how many drafts a request accepts, of which the first would be its position-th token.
// A token's luck depends only on its request and position, so that runs with other settings differ by those alone.
func acceptedDrafts(chance float64, request uint32, position, drafts int) (accepted int) {
	for ; accepted < drafts; accepted++ {
		x := (uint64(request)<<32 + uint64(position+accepted)) * 0x9e3779b97f4a7c15 // SplitMix64
		x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
		x = (x ^ x>>27) * 0x94d049bb133111eb
		if float64((x^x>>31)>>11)/(1<<53) >= chance {
			break
		}
	}
	return accepted
}
