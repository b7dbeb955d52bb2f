package action

import (
	"reflect"
	"testing"

	"github.com/kvreel/kvreel/app/internal/model"
	"github.com/kvreel/kvreel/recorder/analysis"
)

// Keys are promised for ever. Z and X belong to the pool's pane.
func TestReleasedKeysKeepTheirMeaning(t *testing.T) {
	for _, c := range []struct {
		key   string
		shift bool
		want  Action
	}{
		{" ", false, TogglePlaying{}}, {"K", true, TogglePlaying{}}, {"ArrowLeft", false, Arrow{-1}}, {"ArrowRight", false, Arrow{1}},
		{",", false, Step{-1}}, {".", false, Step{1}}, {"ArrowLeft", true, Leap{-0.05}}, {"ArrowRight", true, Leap{0.05}},
		{"Home", false, Rewind{}}, {"End", false, Leap{1}}, {"r", false, Restart{}}, {"-", false, Faster{-1}}, {"+", true, Faster{1}},
		{"=", false, Faster{1}}, {"i", false, ToggleSkipIdle{}}, {"PageUp", false, PreviousCue{}}, {"PageDown", false, NextCue{}},
		{"c", false, EditCue{-1}}, {"[", false, StartRange{}}, {"]", false, EndRange{}}, {"Escape", false, Escape{}},
		{"s", false, ToggleStage{}}, {"f", false, ToggleFullscreen{}}, {"t", false, ToggleTheme{}}, {"l", false, FollowLive{}},
		{"o", false, PickFiles{}}, {"?", true, ShowDialog{Name: model.HelpDialog}},
	} {
		if got := ForKey(KeyName(c.key, c.shift)); got != c.want {
			t.Errorf("%q does %#v, not %#v", c.key, got, c.want)
		}
	}
}

func TestAnActionSurvivesAnAttribute(t *testing.T) {
	for _, want := range []Action{
		Escape{}, PickFiles{Add: true}, Search{`a "b" <c> \ é`}, SelectIn{1, Select{2, 3}}, OpenWhatIf{map[string]string{"num_blocks": "9"}},
		Go{Link: analysis.Link{Time: 1.000001, Step: new(0), Block: new(int32(0))}, Via: "Cache thrash"},
	} {
		if got, err := Decode(Encode(want)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%#v comes back as %#v, %v", want, got, err)
		}
	}
	if got, err := Decode("Nosuch"); err == nil {
		t.Errorf("a name that no action has gives %#v", got)
	}
}
