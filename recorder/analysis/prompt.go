package analysis

import "fmt"

// Class is what became of a prompt token at its request's first admission.
type Class string

// The classes.
const (
	ClassHit       Class = "hit"
	ClassLoaded    Class = "loaded" // by a KV connector
	ClassEvicted   Class = "evicted"
	ClassNeverSeen Class = "never_seen"
	ClassRule      Class = "rule" // not a whole block, or recomputed by a rule of the engine's
	ClassUnknown   Class = "unknown"
)

// classOrder is the order in which classes are shown, and fate.class indexes it.
var classOrder = [...]struct {
	public Class
	label  string
}{
	{ClassHit, "hit"}, {ClassLoaded, "loaded by a KV connector"}, {ClassEvicted, "evicted"},
	{ClassNeverSeen, "never seen"}, {ClassRule, "not a whole block, or recomputed by rule"}, {ClassUnknown, "unknown"},
}

func (f fate) class() int {
	switch {
	case f <= fateHitSeveral:
		return 0
	case f <= fateNew:
		return int(f-fateLoaded) + 1
	case f <= fateUnused:
		return 4
	}
	return 5
}

// Tokens is consecutive prompt tokens of one class.
type Tokens struct {
	Class  Class  `json:"class"`
	From   int    `json:"from"` // the index of the first
	Tokens int    `json:"tokens"`
	Text   string `json:"text"` // to follow the count, as in "3,408  hit, filled by r-4870"
	// Party is who filled a hit, for whom an eviction was made, or the closest earlier request.
	Party *Party `json:"request,omitempty"`
	// Link is the eviction, with its block. For other classes it is the Party's admission.
	Link *Link `json:"link,omitempty"`
}

func (a *Analysis) promptOf(id ref) []Tokens {
	r := a.request(id)
	all := []Tokens{}
	if r.pieces == nil && r.promptLen > 0 {
		text := "not looked up: it was never admitted"
		if r.live() {
			text = "not looked up yet"
		} else if r.partial || a.observed() {
			text = "unknown"
		}
		return append(all, Tokens{Class: ClassUnknown, Tokens: int(r.promptLen), Text: text})
	}
	from := 0
	for _, p := range r.pieces {
		t := Tokens{Class: classOrder[p.fate.class()].public, From: from, Tokens: int(p.tokens)}
		var party ref
		if p.fate == fateEvicted {
			a.explainEviction(&t, r, p)
		} else if t.Text, party = a.describePiece(r, p); party != 0 {
			t.Party, t.Link = a.party(party), new(a.link(a.request(party).admitted, party))
		}
		all, from = append(all, t), from+t.Tokens
	}
	return all
}

func (a *Analysis) describePiece(r *request, p piece) (string, ref) {
	switch p.fate {
	case fateHit:
		if p.req != 0 {
			return "hit, filled by " + a.name(p.req), p.req
		}
		return "hit, filled by an unknown request", 0
	case fateHitSeveral:
		return "hit, filled by further requests", 0
	case fateLoaded:
		return "loaded by the KV connector", 0
	case fateNew:
		return "never seen before" + a.describeParting(r), r.closest
	case fatePartial:
		return "not a whole block", 0
	case fateLastBlock:
		return "recomputed by rule: the last token must be computed, and so its block", 0
	case fateCachingOff:
		return "seen before, but prefix caching is off", r.closest
	case fateNoLookup:
		return "seen before, but this request may not use the cache", r.closest
	case fatePending:
		return fmt.Sprintf("recomputed: %s has the same tokens, and had not computed them", a.name(r.closest)), r.closest
	case fateUnused:
		return "cached, but passed over by a rule of the engine's, as for hybrid models or speculation", r.closest
	case fateBlind:
		why := [...]string{forgotten: "forgot old prefixes", afterGap: "has a gap", begunLater: "began later than the engine"}[p.blind]
		return "unknown: new to the recording, which " + why + a.describeParting(r), r.closest
	case fateUnseen:
		return "unknown: the recording did not see its admission", 0
	}
	if r.hit < 0 {
		return "unknown: the recording does not say what was reused" + a.describeParting(r), r.closest
	}
	return "not hit; the recording does not say why" + a.describeParting(r), r.closest
}

func (a *Analysis) describeParting(r *request) string {
	if r.closest == 0 {
		return ""
	}
	size, closest := int32(a.header.Settings.BlockSize), a.request(r.closest)
	if r.parted+size > closest.promptLen+closest.generated-1 || r.parted+size > r.promptLen {
		return fmt.Sprintf("; shares its first %s with %s", plural(r.parted, "token"), a.name(r.closest))
	}
	return fmt.Sprintf("; parts from %s within tokens %s to %s", a.name(r.closest), count(r.parted), count(r.parted+size-1))
}

func (a *Analysis) explainEviction(t *Tokens, r *request, p piece) {
	act := a.journal.action(p.entry)
	t.Link = new(a.linkStep(act.time, act.step, act.req))
	t.Link.Block, t.Party = new(act.blockAt(p.offset)), a.party(act.req)
	if t.Text = "evicted "; !p.together {
		t.Text = "evicted; the first of them "
	}
	earlier := seconds(r.admitted-act.time) + " earlier"
	switch {
	case act.kind == actLost:
		t.Text += "during a gap in the recording"
	case act.kind == actReset:
		t.Text += earlier + ", by a reset of the cache"
	case act.req == 0:
		t.Text += earlier + ", by the engine"
	default:
		t.Text += earlier + ", for " + a.name(act.req)
	}
}
