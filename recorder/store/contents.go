package store

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/event"
)

// Contents counts what a recording would reveal if it were shared, besides sizes, times and settings.
type Contents struct {
	Prompts, Outputs, IDs, Cues, Unknown int
	Notes                                int // the cues that have a speaker's notes
	// Of the header, once that has been noted: it has a title, and it names no model.
	Title, NoModel bool
	Names          int // the headers in which a run's engine has a name of its own

	namesModel             bool // one of a run's headers has
	traceIDs, adapterNames bool
}

// Note counts one event, which may be the header. One Contents may count all the files of a run.
func (c *Contents) Note(e *event.Event) {
	switch p := e.Payload.(type) {
	case *event.Header:
		c.namesModel = c.namesModel || p.Model != "" || (p.Timing != "" && p.Timing != redactedTiming)
		c.Title, c.NoModel = c.Title || p.Title != "", !c.namesModel
		if p.Replica != nil && p.Replica.Name != "" {
			c.Names++
		}
	case *event.Request:
		c.noteRequest(p)
	case *event.Keyframe:
		if p.Sync { // any other repeats requests that were counted
			for _, r := range slices.Concat(p.Running, p.Waiting, p.Aside) {
				c.noteRequest(&r.Request)
			}
		}
	case *event.Patch:
		if p.Report != nil {
			for _, d := range p.Report.Deltas {
				c.Outputs += min(len(d.Text), 1)
			}
		}
	case *event.Client:
		if p.Req == 0 && !redactedClient.MatchString(p.ID) {
			c.IDs++
		}
	case *event.Text:
		c.Outputs++
	case *event.Cue:
		c.Cues++
		c.Notes += min(len(p.Notes), 1)
	case *event.Unknown:
		c.Unknown++
	}
}

func (c *Contents) noteRequest(r *event.Request) {
	c.Prompts += min(len(r.Prompt)+len(r.Pieces), 1)
	if r.Name() != (&event.Request{Req: r.Req}).Name() {
		c.IDs++
	}
	c.traceIDs = c.traceIDs || r.TraceID != ""
	c.adapterNames = c.adapterNames || (r.Sketch != nil && r.Sketch.LoRAName != "")
}

// String lists the contents, to follow "It contains".
func (c Contents) String() string {
	count := func(n int, one, many string) string {
		switch n {
		case 0:
			return "no " + many
		case 1:
			return "1 " + one
		}
		return fmt.Sprintf("%d %s", n, many)
	}
	parts := []string{
		count(c.Prompts, "prompt text", "prompt texts"), count(c.Outputs, "piece of output text", "pieces of output text"),
		count(c.IDs, "request id", "request ids"), count(c.Cues, "caption", "captions"),
	}
	if c.Notes > 0 {
		parts = append(parts, count(c.Notes, "speaker's note", "speaker's notes"))
	}
	if c.Unknown > 0 {
		parts = append(parts, count(c.Unknown, "line that kvreel cannot read", "lines that kvreel cannot read"))
	}
	if c.traceIDs {
		parts = append(parts, "trace ids")
	}
	if c.adapterNames {
		parts = append(parts, "the names of LoRA adapters")
	}
	if c.Names > 0 {
		parts = append(parts, "the names of its engines")
	}
	if c.Title {
		parts = append(parts, "a title")
	}
	if c.NoModel {
		return strings.Join(parts, ", ") + ", no model name, and the engine's settings"
	}
	return strings.Join(parts, ", ") + ", and the engine's model name and settings"
}
