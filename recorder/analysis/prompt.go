package analysis

import (
	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/analysis/internal/wording"
)

// Class is what became of a prompt token at its request's first admission.
type Class string

// The classes.
const (
	ClassHit     Class = "hit"
	ClassLoaded  Class = "loaded" // by a KV connector
	ClassEvicted Class = "evicted"
	// ClassElsewhere is, in a Run, tokens that another engine would have hit at that moment.
	ClassElsewhere Class = "cached_elsewhere"
	ClassNeverSeen Class = "never_seen"
	// ClassKeptApart is tokens that an earlier prompt had too, under another cache_salt or LoRA adapter.
	ClassKeptApart Class = "other_salt_or_lora"
	ClassRule      Class = "rule" // not a whole block, or recomputed by a rule of the engine's
	ClassUnknown   Class = "unknown"
)

// classOrder is the order in which classes are shown, and classOf indexes it.
var classOrder = [...]struct {
	public Class
	label  string
}{
	{ClassHit, "hit"}, {ClassLoaded, "loaded by a KV connector"}, {ClassElsewhere, "cached on another replica at that moment"},
	{ClassEvicted, "evicted"}, {ClassNeverSeen, "never seen"}, {ClassKeptApart, "seen under another cache_salt or LoRA"},
	{ClassRule, "not a whole block, or recomputed by rule"}, {ClassUnknown, "unknown"},
}

func classOf(f history.Fate) int {
	switch {
	case f <= history.FateHitSeveral:
		return 0
	case f <= history.FateKeptApart:
		return int(f-history.FateLoaded) + 1
	case f <= history.FateUnused:
		return 6
	}
	return 7
}

// Tokens is consecutive prompt tokens of one class.
type Tokens struct {
	Class  Class  `json:"class"`
	From   int    `json:"from"` // the index of the first
	Tokens int    `json:"tokens"`
	Text   string `json:"text"` // to follow the count, as in "3,408  hit, filled by r-4870"
	// Party is who filled a hit, for whom an eviction was made, or the earlier request that is closest or most alike.
	Party *Party `json:"request,omitempty"`
	// Link is the eviction, with its block. For other classes it is the Party's admission. Neither is set for what the
	// recording only knows from its past.
	Link *Link `json:"link,omitempty"`
	// Cut is set for tokens that an engine with cache groups or a CPU tier had computed before, and had to compute again.
	Cut *HitCut `json:"cut,omitempty"`
}

// HitCut says what cut a hit short.
type HitCut struct {
	Why    string `json:"why"`    // "evicted" or "never_retained"
	Groups []int  `json:"groups"` // the cache groups that lacked what the hit needed; empty if there is only one, or that is unknown
	// CPUTier is, for an eviction on an engine that offloads, "evicted", "never_stored", "held" or "unknown".
	CPUTier string `json:"cpu_tier,omitempty"`
}

func hitCutOf(s *history.Shortfall, fate history.Fate) *HitCut {
	switch {
	case s != nil && fate == history.FateNotKept:
		return &HitCut{Why: "never_retained", Groups: wording.GroupNumbers(s.NotKept)}
	case s != nil && fate == history.FateEvicted && s.Evicted == 0 && s.Unsaved != 0:
		return &HitCut{Why: "never_retained", Groups: wording.GroupNumbers(s.Unsaved)}
	case s != nil && fate == history.FateEvicted:
		return &HitCut{"evicted", wording.GroupNumbers(s.Evicted), [...]string{
			history.TierHadIt: "held", history.TierUnknown: "unknown", history.TierNeverStored: "never_stored", history.TierLostIt: "evicted",
		}[s.Tier]}
	}
	return nil
}

// promptOf explains a prompt's pieces. It leaves the text of those that rest on another engine to the caller.
func promptOf(h *history.History, id history.Ref, pieces []history.Piece) []Tokens {
	r := h.Request(id)
	all := []Tokens{}
	if r.Pieces == nil && r.PromptLen > 0 {
		return append(all, Tokens{Class: ClassUnknown, Tokens: int(r.PromptLen), Text: wording.NotLookedUp(h, r)})
	}
	from := 0
	for _, p := range pieces {
		t := Tokens{Class: classOrder[classOf(p.Fate)].public, From: from, Tokens: int(p.Tokens)}
		var party history.Ref
		switch {
		case p.ByRun:
		case p.Fate == history.FateEvicted:
			t.Cut = hitCutOf(r.Shortfall, p.Fate)
			explainEviction(h, &t, r, p)
		default:
			t.Cut = hitCutOf(r.Shortfall, p.Fate)
			t.Text, party = wording.Piece(h, r, p)
		}
		if party > 0 {
			t.Party, t.Link = partyOf(h, party), new(linkAdmission(h, party))
		}
		all, from = append(all, t), from+t.Tokens
	}
	return all
}

func explainEviction(h *history.History, t *Tokens, r *history.Request, p history.Piece) {
	act := h.Journal.Action(p.Entry)
	t.Text, t.Party = wording.Eviction(h, r, p)+wording.Shortfall(h, r.Shortfall), partyOf(h, act.Req)
	if p.Entry < 0 { // it came before the recording
		return
	}
	t.Link = new(linkStep(h, act.Time, act.Step, act.Req))
	if !h.Journal.OnlyLatest {
		t.Link.Block = new(act.BlockAt(p.Offset))
	}
}
