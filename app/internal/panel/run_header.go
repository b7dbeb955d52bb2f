package panel

import (
	"slices"
	"strings"

	"github.com/kvreel/kvreel/app/internal/action"
	"github.com/kvreel/kvreel/app/internal/library"
	"github.com/kvreel/kvreel/app/internal/ui"
	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/internal/fleet"
	"github.com/kvreel/kvreel/recorder/event"
)

// describeRun is the header's line about a run. Where its engines differ, it says so.
func describeRun(run *library.Run) string {
	distinct := func(plural string, of func(*event.Header) string) string {
		var values []string
		for _, r := range run.Files {
			if value := of(r.Header()); value != "" && !slices.Contains(values, value) {
				values = append(values, value)
			}
		}
		return either(len(values) > 2, itoa(len(values))+" "+plural, strings.Join(values, " and "))
	}
	least, most := run.Files[0].Header().Settings.NumBlocks, 0
	for _, r := range run.Files {
		least, most = min(least, r.Header().Settings.NumBlocks), max(most, r.Header().Settings.NumBlocks)
	}
	parts := []string{
		words.Plural(len(run.Engines), either(run.OfReplicas(), "replica", "rank")),
		distinct("policies", func(h *event.Header) string {
			if h.Replica == nil {
				return ""
			}
			return when(h.Replica.Routing != "", h.Replica.Routing+" routing")
		}),
		distinct("models", func(h *event.Header) string { return h.Model }),
		distinct("versions", describeVersion),
		when(most > 0, when(least < most, words.Count(least)+" to ")+words.Plural(most, "block")+" each"),
	}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), " · ")
}

// fileOfEngine names one file of a run: by its engine, and after a restart by which.
func fileOfEngine(r *library.Recording) string {
	restart := fleet.Restart(r.Header())
	return fleet.Name(r.Header()) + when(restart > 0, ", after restart "+itoa(restart))
}

// renderReplicaChoice is the way from a replica's workbench back to its run, and to the others.
func renderReplicaChoice(c *Context) ui.Part {
	run := c.Run()
	if !run.OfReplicas() || c.Comparing() || c.ShowsFleet() {
		return ui.If(false, ui.Node{})
	}
	var options []ui.Option
	for _, r := range run.Files {
		options = append(options, ui.Option{Value: r.Ref, Label: fileOfEngine(r), Action: action.OpenReplica{Ref: r.Ref}})
	}
	return ui.Div("replica-choice", ui.Button("", "", action.ShowFleet{}, ui.ID("to-fleet"), ui.Back, ui.Text("All replicas")),
		ui.Select("Replica", c.Recording.Ref, options...))
}
