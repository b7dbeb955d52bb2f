package fold

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/kvreel/kvreel/recorder/analysis/internal/history"
	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/internal/sketch"
)

// The caps of a past. Beyond them, what has gone unused for longest is forgotten. Together they keep it on one line of
// a few megabytes, and below the shortest limit on a line.
const (
	// A run of identities is one record, and one more for every four groups. An eviction is one, and a request four.
	pastRecords = 1 << 19
	// pastIdentities is about twice what a recorder's numbering holds.
	pastIdentities = 1 << 22
	pastSamples    = 1 << 18 // of sketches
)

// The words and numbers that an event.Past has for these.
var (
	blindWords     = []string{history.Sighted: "", history.Forgotten: "forgot", history.AfterGap: "gap", history.BegunLater: "attached"}
	evictionCauses = []history.ActionKind{history.ActFill, history.ActEvict, history.ActReset, history.ActLost}
)

// A value of event.Past.Seen.Groups is the top bits of a history.Holding, and onceHeldBit.
const (
	holdingShift = 5
	onceHeldBit  = 8
)

// stretch is consecutive identities of which the same is known.
type stretch struct {
	first int64
	len   int32
	history.Memory
	used   float64 // when they were last wanted or evicted; now, if they are cached or a waiting request has them
	groups string  // a byte for each column of event.Past.Seen.Groups
}

// Past returns what the Folder remembers of the cache, for a recording that goes on from here, or nil if there is
// nothing to tell. It leaves out the identities, and the samples of sketches, that the two functions do not accept.
func (f *Folder) Past(identity, sample func(int64) bool) *event.Past {
	if !f.started || !f.HasCauses() || f.Identities.Full {
		return nil
	}
	told := &f.History.Past
	p := &event.Past{
		Since: f.since, Blind: blindWords[f.Blind], Gaps: f.hadGaps(), Dropped: told.Dropped, For: slices.Clone(told.For), BlockGroups: f.blockGroups(),
	}
	stretches := f.withinCaps(p, f.stretches(p, identity))
	for role, n := range f.Roles {
		p.Roles[role] = n + told.Roles[role]
	}
	for _, id := range f.liveRefs() { // the keyframe has these
		p.Roles[f.Request(id).Role()]--
	}
	prompts := f.sketches.Remembered(sample, pastSamples)
	var entries []int32
	for _, s := range stretches {
		if s.Evicted {
			entries = append(entries, s.Entry)
		}
	}
	slices.Sort(entries)
	entries = slices.Compact(entries)
	rowOf := f.writeRequests(p, stretches, entries, prompts)
	f.writeEvictions(p, entries, rowOf)
	f.writeSeen(p, stretches, entries, rowOf)
	for _, prompt := range prompts {
		p.Prompts = append(p.Prompts, event.PastPrompt{Request: int(rowOf[history.Ref(prompt.ID)]), IDs: prompt.IDs, Sketch: *prompt.Sketch})
	}
	return p
}

// groupColumns returns how many columns event.Past.Seen.Groups has for this engine.
func (f *Folder) groupColumns() int {
	if f.hashedFor == nil && !history.Offloads(f.Header) {
		return 0
	}
	return 1 + len(f.Header.Groups)
}

// stretches returns the wanted identities in rising order, but for those that the recorder's numbering has forgotten.
func (f *Folder) stretches(p *event.Past, wanted func(int64) bool) (all []stretch) {
	awaited := map[int64]bool{}
	for _, r := range f.State.Waiting {
		for _, identity := range r.IDs.All() {
			if len(awaited) < pastIdentities && f.Identities.Flags(identity) != 0 {
				awaited[identity] = true
			}
		}
	}
	groups := make([]byte, f.groupColumns())
	for identity, m := range f.Memories() {
		if !wanted(identity) {
			continue
		}
		m.Cached = m.Cached || awaited[identity]
		if f.blur != nil {
			f.blur.apply(f, &m)
		}
		inTier := f.readGroups(identity, groups)
		if n := len(all) - 1; n >= 0 && all[n].first+int64(all[n].len) == identity && all[n].Memory == m && all[n].groups == string(groups) {
			all[n].len++
		} else if used := f.lastUse(m); used >= f.since || inTier || f.Blind == history.Sighted {
			all = append(all, stretch{identity, 1, m, used, string(groups)})
		} else if f.Cache != nil || p.Dropped > 0 { // another engine's use may have kept its number, or a cap has moved f.since
			p.Dropped = max(p.Dropped, identity)
		}
	}
	return all
}

// readGroups fills in an identity's value for each group, and reports whether the CPU tier has it.
func (f *Folder) readGroups(identity int64, values []byte) (inTier bool) {
	for i := range values {
		held := f.Holdings.Get(i-1, identity)
		values[i], inTier = byte(held>>holdingShift), inTier || held&history.TierStored != 0
		if f.onceHeld.Get(i-1, identity) != 0 {
			values[i] |= onceHeldBit
		}
	}
	return inTier
}

func (f *Folder) lastUse(m history.Memory) float64 {
	if m.Cached {
		return f.Now
	}
	if m.Evicted {
		return max(m.Wanted, f.Journal.Action(m.Entry).Time)
	}
	return m.Wanted
}

// withinCaps drops the stretches that have gone unused for longest, as far as the caps demand, and notes that in p.
func (f *Folder) withinCaps(p *event.Past, all []stretch) []stretch {
	if f.fitting(all) == len(all) {
		return all
	}
	slices.SortFunc(all, func(a, b stretch) int { return cmp.Or(cmp.Compare(b.used, a.used), cmp.Compare(a.first, b.first)) })
	n := f.fitting(all)
	p.Blind, p.Since = blindWords[max(f.Blind, history.Forgotten)], max(p.Since, all[n].used)
	for _, s := range all[n:] {
		p.Dropped = max(p.Dropped, s.first+int64(s.len)-1)
	}
	slices.SortFunc(all[:n], func(a, b stretch) int { return cmp.Compare(a.first, b.first) })
	return all[:n]
}

// fitting returns how many of the first stretches are within the caps.
func (f *Folder) fitting(all []stretch) int {
	columns := f.groupColumns()
	records, identities := pastRecords, min(pastIdentities, event.MaxListed/max(columns, 1))
	named := map[history.Ref]bool{0: true}
	name := func(id history.Ref) {
		if !named[id] {
			named[id], records = true, records-4
		}
	}
	for i, s := range all {
		records, identities = records-1-columns/4, identities-int(s.len)
		name(s.Claimant)
		if s.Evicted {
			records--
			name(f.Journal.Action(s.Entry).Req)
		}
		if records < 0 || identities < 0 {
			return i
		}
	}
	return len(all)
}

// microseconds returns a time as an event.Past has it, which reaches 70 years from the epoch.
func microseconds(t float64) int64 { return int64(math.Round(max(-1<<51, min(t*1e6, 1<<51)))) }

// writeRequests writes the requests that the rest of the past names, and returns the row of each.
func (f *Folder) writeRequests(p *event.Past, stretches []stretch, entries []int32, prompts []sketch.Prompt) map[history.Ref]int64 {
	rowOf := map[history.Ref]int64{}
	for _, s := range stretches {
		rowOf[s.Claimant] = 0
	}
	for _, entry := range entries {
		rowOf[f.Journal.Action(entry).Req] = 0
	}
	for _, prompt := range prompts {
		rowOf[history.Ref(prompt.ID)] = 0
	}
	delete(rowOf, 0)
	byHandle := func(a, b history.Ref) int {
		return cmp.Or(cmp.Compare(f.Outline(a).Handle, f.Outline(b).Handle), cmp.Compare(a, b))
	}
	q := &p.Requests
	for _, id := range slices.SortedFunc(maps.Keys(rowOf), byHandle) {
		r := f.Outline(id)
		if history.Name(r.Handle, r.ID) == history.Name(r.Handle, "") {
			r.ID = ""
		}
		q.Req, q.ID, q.Until = append(q.Req, int64(r.Handle)), append(q.ID, r.ID), append(q.Until, microseconds(r.Until))
		q.PromptLen, q.Generated = append(q.PromptLen, int64(max(r.PromptLen, 0))), append(q.Generated, int64(max(r.Generated, 0)))
		rowOf[id] = int64(len(q.Req))
	}
	return rowOf
}

func (f *Folder) writeEvictions(p *event.Past, entries []int32, rowOf map[history.Ref]int64) {
	e := &p.Evictions
	makeColumns(len(entries), &e.Time, &e.Cause, &e.Request, &e.Later)
	for i, entry := range entries {
		act := f.Journal.Action(entry)
		e.Time[i], e.Cause[i], e.Request[i] = microseconds(act.Time), int64(slices.Index(evictionCauses, act.Kind)), rowOf[act.Req]
		e.Later[i] = int64(history.Narrow(max(f.evictedSince(entry), 0)))
	}
}

func (f *Folder) writeSeen(p *event.Past, stretches []stretch, entries []int32, rowOf map[history.Ref]int64) {
	seen := &p.Seen
	makeColumns(len(stretches), &seen.First, &seen.Len, &seen.Request, &seen.Eviction, &seen.Kept)
	for range f.groupColumns() {
		seen.Groups = append(seen.Groups, make(event.Column, len(stretches)))
	}
	for i, s := range stretches {
		seen.First[i], seen.Len[i], seen.Request[i] = s.first, int64(s.len), rowOf[s.Claimant]
		if row := seen.Request[i] - 1; row >= 0 {
			p.Requests.Until[row] = max(p.Requests.Until[row], microseconds(s.Wanted))
		}
		if s.Evicted {
			row, _ := slices.BinarySearch(entries, s.Entry)
			seen.Eviction[i] = int64(row) + 1
		}
		if s.Kept {
			seen.Kept[i] = 1
		}
		for g, column := range seen.Groups {
			column[i] = int64(s.groups[g])
		}
	}
}

func makeColumns(rows int, columns ...*event.Column) {
	for _, c := range columns {
		*c = make(event.Column, rows)
	}
}

// blockGroups returns event.Past.BlockGroups.
func (f *Folder) blockGroups() event.Column {
	pool, groups := &f.State.Pool, make(event.Column, len(f.hashedFor))
	for b, group := range f.hashedFor {
		switch {
		case pool.IDs[b] > 0 && group == history.AnyGroup && f.loggedFor != nil:
			groups[b] = -int64(f.loggedFor[b] + 1)
		case pool.IDs[b] > 0:
			groups[b] = int64(group + 1)
		case pool.Refs[b] > 0:
			groups[b] = int64(f.groupOf(int32(b)) + 1)
		}
	}
	return groups
}
