package workload

import (
	"encoding/json"
	"math"

	"github.com/kvreel/kvreel/recorder/internal/digits"
	"github.com/kvreel/kvreel/recorder/internal/figure"
)

type draftCount struct{ decodes, proposed, accepted int }

// countDrafts leaves out a request's last step. Its output was cut where the request ended, as a simulation's will be again.
func (rec *recording) countDrafts() {
	s, d := rec.state, &rec.drafts
	if s.Header.Settings.NumSpeculativeTokens == 0 {
		return
	}
	for c := range figure.DraftChecks(s.Header, s.Done.Grants, s.Done.Outputs) {
		if r := s.Request(c.Req); r != nil && r.Generated > 1 {
			d.decodes, d.proposed, d.accepted = d.decodes+1, d.proposed+c.Proposed, d.accepted+c.Accepted
		}
	}
}

// carryAcceptance adds the measured acceptance rate to the engine's settings. A simulation's header has its own.
func (d draftCount) carryAcceptance(w *Workload) error {
	const setting = "draft_acceptance_rate"
	if d.decodes == 0 || w.Header.Settings.Other[setting] != nil {
		return nil
	}
	// The simulator drafts in every decode, and an n-gram drafter only where it finds a match.
	if full := d.decodes * w.Header.Settings.NumSpeculativeTokens; float64(d.proposed) < 0.95*float64(full) {
		w.notef("the drafter filled only %s of its places, and a simulation fills all, so those left empty count as rejected drafts",
			digits.Percent(float64(d.proposed)/float64(full)))
		d.proposed = full
	}
	configs := []*json.RawMessage{&w.Config}
	for i := range w.Replicas {
		if r := &w.Replicas[i]; r.Header.Settings.NumSpeculativeTokens > 0 {
			configs = append(configs, &r.Config)
		}
	}
	for _, text := range configs {
		var config map[string]any
		err := json.Unmarshal(*text, &config)
		if err == nil {
			config[setting] = math.Round(float64(d.accepted)/float64(d.proposed)*1e4) / 1e4
			*text, err = json.Marshal(config)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
