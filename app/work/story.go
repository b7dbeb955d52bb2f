package work

import (
	"github.com/kvreel/kvreel/app/internal/story"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Story returns the playground's narration.
var Story = Method[struct{}, story.Story]{"story"}

func tellStory(a *analysis.Analysis, _ struct{}) story.Story { return story.Tell(a) }
