package workload

import (
	"encoding/json"
	"math"

	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/follow"
)

func (rec *recording) countDrafts() {
	for _, d := range follow.EachDraft(rec.state) {
		rec.drafts.Add(d)
	}
}

// carryAcceptance adds the measured acceptance rate to the engine's settings. A simulation's header has its own.
func (rec *recording) carryAcceptance() error {
	const setting = "draft_acceptance_rate"
	w, d := rec.w, rec.drafts
	if d.Decodes == 0 || w.Header.Settings.Other[setting] != nil {
		return nil
	}
	// The simulator drafts in every decode, and an n-gram drafter only where it finds a match.
	if full := d.Decodes * w.Header.Settings.NumSpeculativeTokens; float64(d.Drafted) < 0.95*float64(full) {
		w.notef("the drafter filled only %s of its places, and a simulation fills all, so those left empty count as rejected drafts",
			digits.Percent(float64(d.Drafted)/float64(full)))
		d.Drafted = full
	}
	var config map[string]any
	err := json.Unmarshal(w.Config, &config)
	if err == nil {
		config[setting] = math.Round(d.Rate()*1e4) / 1e4
		w.Config, err = json.Marshal(config)
	}
	return err
}
