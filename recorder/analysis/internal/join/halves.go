package join

import "github.com/kvreel/kvreel/recorder/analysis/internal/history"

// halves joins the two halves of requests that were prefilled on one engine and decoded on another.
type halves struct {
	other map[Place]Place // both ways
	lone  int             // the halves that have no other
	grown int             // the requests and steps of all files, when the above were found
}

// OtherHalf returns the request that is the rest of one that two engines served, if the run has it.
func (r *Run) OtherHalf(at Place) (other Place, found bool) {
	other, found = r.halves.other[at]
	return other, found
}

// LoneHalves counts the halves whose other half the run lacks.
func (r *Run) LoneHalves() int { return r.halves.lone }

func (r *Run) request(at Place) *history.Request { return r.Files[at.File].Request(at.Ref) }

// pair finds all pairs anew if the files have grown, since a later request may show that a key is not unique.
func (r *Run) pair() {
	grown := 0
	for _, h := range r.Files {
		grown += int(h.Requests.Len) + int(h.Steps.Len)
	}
	if grown == r.halves.grown {
		return
	}
	var all []Place
	mostKeys := 0
	for file, h := range r.Files {
		if h.Halves() == 0 {
			continue
		}
		for id, request := range h.Within(history.Range{}) {
			if request.Half != nil {
				all, mostKeys = append(all, Place{file, id}), max(mostKeys, len(request.Half.Keys))
			}
		}
	}
	r.halves = halves{other: make(map[Place]Place, len(all)), grown: grown}
	for nth := range mostKeys {
		r.pairBy(all, nth)
	}
	r.halves.lone = len(all) - len(r.halves.other)
}

// pairBy joins each decode half that is still alone to the prefill half that has its nth key. A key that several of
// either side have joins nothing: a client may use one id twice, and a wrong pair would be worse than none.
func (r *Run) pairBy(all []Place, nth int) {
	prefills, decodes := map[int][]Place{}, map[int][]Place{}
	for _, at := range all {
		half := r.request(at).Half
		if _, paired := r.OtherHalf(at); paired {
			continue
		}
		for i, key := range half.Keys {
			if !half.Decode {
				prefills[key] = append(prefills[key], at)
			} else if i == nth {
				decodes[key] = append(decodes[key], at)
			}
		}
	}
	for _, decode := range all {
		half := r.request(decode).Half
		if !half.Decode || nth >= len(half.Keys) {
			continue
		}
		key := half.Keys[nth]
		if len(prefills[key]) != 1 || len(decodes[key]) != 1 || decodes[key][0] != decode {
			continue
		}
		prefill := prefills[key][0]
		if _, taken := r.OtherHalf(prefill); !taken && canFollow(r.request(prefill), r.request(decode)) {
			r.halves.other[prefill], r.halves.other[decode] = decode, prefill
		}
	}
}

// canFollow reports whether decode can have gone on from prefill, whose engine may have left out the prompt's end.
func canFollow(prefill, decode *history.Request) bool {
	endedFirst := decode.FirstToken < prefill.Start() || decode.End < prefill.Start()
	return prefill.PromptLen <= decode.PromptLen && !endedFirst
}

// servesOthers reports whether a router could not have sent f's requests to other, as one prefills and the other decodes.
func (f *file) servesOthers(other *file) bool {
	return other.Requests.Len > 1 && f.role != other.role
}

func (f *file) decodes() bool { return f.role == history.Decodes }

// followRoles starts the sweep again if an engine's requests have shown that its role is another.
func (r *Run) followRoles() {
	changed := false
	for _, f := range r.files {
		if role := f.Role(); role != f.role {
			f.role, changed = role, true
		}
	}
	if changed {
		r.sweep.reset(r)
	}
}

// PrefillingEngines counts the engines that compute prompts, which is all but the decode engines.
func (r *Run) PrefillingEngines() (n int) {
	for _, engine := range r.Engines {
		if !r.files[engine.Files[0]].decodes() {
			n++
		}
	}
	return n
}
