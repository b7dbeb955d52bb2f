package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/lesson"
	"github.com/kvreel/kvreel/app/internal/slide"
	"github.com/kvreel/kvreel/app/paint"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/state"
)

// This file has the text equivalents of the pictures blocks, attention and slabs.

func describeBlocks(f *paint.Frame) string {
	const mostRequests = 4
	st := f.State
	shows := func(part string) bool { return !slide.Lists(f.View.Hide, part) }
	shown := slices.Concat(st.Running[:min(len(st.Running), mostRequests)], st.Waiting[:min(len(st.Waiting), mostRequests)])
	if len(st.Pool.Refs) > slide.SmallPool {
		shown = []*state.Request{st.Request(lesson.Featured(st, f.View.Req))}
	}
	text := describePool(&st.Pool)
	for _, r := range shown {
		if r != nil {
			text += describeHolder(f, r) + " It has " + words.Plural(r.PromptLen, "prompt token") +
				when(shows(slide.Hits), ", "+words.Count(r.Cached)+" hit") + ", " + words.Count(r.Generated) + " written, and " +
				words.Count(min(r.Computed, r.NumTokens())) + " in slots."
		}
	}
	return text + when(shows(slide.Queue), " Queue: "+words.Count(len(st.Waiting))+" waiting.") +
		when(shows(slide.Budget), " This step has "+words.Plural(paint.StepTokens(paint.CurrentStep(st)), "token")+".") +
		when(shows(slide.Counts), " So far: "+words.Plural(st.Totals.CachedPromptTokens, "hit token")+", "+
			words.Plural(st.Totals.Evictions, "eviction")+", "+words.Plural(st.Totals.Preemptions, "preemption")+".")
}

func describeAttention(f *paint.Frame) string {
	const idea = "Each token has a key and a value, and the newest token looks back at all of them."
	r := f.State.Request(lesson.Featured(f.State, f.View.Req))
	if r == nil {
		return idea + " No request is running."
	}
	with, without := lesson.CacheWork(r.PromptLen, r.Generated)
	work := func(w lesson.Work) string {
		return words.Plural(w.Next, "token") + " in this step, and " + words.Count(w.InAll) + " in all."
	}
	return "Request " + paint.Name(r) + " has " + words.Plural(r.NumTokens(), "token") + ". " + idea +
		" With the cache, the model computes " + work(with) + " Without it, " + work(without)
}

func describeSlabs(st *state.State) string {
	if !lesson.Comparable(st) {
		return lesson.NotComparable
	}
	use := func(m lesson.Memory) string {
		return strings.Join([]string{
			words.Count(len(m.Running)) + " running", words.Count(len(m.Waiting)) + " waiting",
			words.Plural(m.Filled, "slot") + " filled", words.Count(m.Wasted) + " wasted", words.Count(m.Free) + " free.",
		}, ", ")
	}
	return "GPU memory has " + words.Plural(lesson.Slots(st), "slot") + ". With one slab of " + words.Count(st.Header.Settings.MaxModelLen) +
		" for each request, there would be " + use(lesson.Slabs(st)) + " With paging there are " + use(lesson.Paged(st))
}
