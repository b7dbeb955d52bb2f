package slide

import (
	"cmp"
	"strconv"

	"github.com/kvreel/kvreel/app/words"
	"github.com/kvreel/kvreel/recorder/analysis"
	"github.com/kvreel/kvreel/recorder/event"
)

// The parts of the picture Fleet, which also has the Clock, and the Answer about the selected request.
const (
	Sent    = "sent"    // the replica that the selected request went to
	Holder  = "holder"  // the other replica that had most of its prompt cached
	Classes = "classes" // what became of all the run's prompt tokens; PromptClass names one line
	TTFT    = "ttft"    // the line on each card, which can only be hidden
)

// Replica names an engine's card, by its rank.
func Replica(rank int) string { return "replica:" + strconv.Itoa(rank) }

// BeforeLookup returns the last moment at which the caches are as a request found them. At its admission its own
// replica already counts its prompt as cached.
func BeforeLookup(admitted float64) float64 { return event.Round(admitted - 1e-6) }

// runClasses words the classes of tokens that mean more in a run than in one engine.
var runClasses = map[analysis.Class]string{
	analysis.ClassHit:       "hit where they were sent",
	analysis.ClassElsewhere: "cached on another replica at that moment",
}

// RunClassLabel says what became of a class of a run's prompt tokens.
func RunClassLabel(class *analysis.ClassShare) string {
	return cmp.Or(runClasses[class.Class], class.Label)
}

// ElsewhereDoubt says that a run's classes may lack tokens that another replica had, or nothing if they do not.
func ElsewhereDoubt(sum *analysis.RunSummary) string {
	switch {
	case sum.Requests > 0 && !sum.ElsewhereTokens.Known():
		return "How many were cached on another replica is unknown."
	case sum.ElsewhereUnknown > 0:
		return "Another replica may have had more, for " + words.Plural(sum.ElsewhereUnknown, "request") + "."
	}
	return ""
}
