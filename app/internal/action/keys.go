package action

import (
	"strings"

	"github.com/kvreel/kvreel/app/internal/model"
)

// Shortcut is some related keys.
type Shortcut struct {
	Shown, About string
	// Keys gives the action of each, by its name in KeyboardEvent.key: a letter in lower case, an arrow with any "Shift+".
	// WithControl names those that need Ctrl or ⌘.
	// Keys that a canvas on screen takes for itself have none.
	Keys map[string]Action
}

// Shortcuts lists every key, in the order of the help.
var Shortcuts = []Shortcut{
	{"Space", "play or pause", map[string]Action{" ": TogglePlaying{}, "k": TogglePlaying{}}},
	{"← →", "one step back or on; on the stage, one cue", map[string]Action{"ArrowLeft": Arrow{-1}, "ArrowRight": Arrow{1}}},
	{", .", "one step back or on", map[string]Action{",": Step{-1}, ".": Step{1}}},
	{"Shift ← →", "a twentieth of the recording", map[string]Action{"Shift+ArrowLeft": Leap{-0.05}, "Shift+ArrowRight": Leap{0.05}}},
	{"Home End", "the start or the end", map[string]Action{"Home": Rewind{}, "End": Leap{1}}},
	{"R", "play from the start", map[string]Action{"r": Restart{}}},
	{"− +", "slower or faster", map[string]Action{"-": Faster{-1}, "+": Faster{1}, "=": Faster{1}}},
	{"I", "skip idle time, or not", map[string]Action{"i": ToggleSkipIdle{}}},
	{"PageUp PageDown", "the cue before, or play up to the next", map[string]Action{"PageUp": PreviousCue{}, "PageDown": NextCue{}}},
	{"C E", "add a cue; edit the talk", map[string]Action{"c": EditCue{-1}, "e": ToggleEditor{}}},
	{"↑ ↓", "in the editor, another cue; with Shift, move it", map[string]Action{
		"ArrowUp": TurnCue{-1}, "ArrowDown": TurnCue{1}, "Shift+ArrowUp": MoveCue{By: -1}, "Shift+ArrowDown": MoveCue{By: 1},
	}},
	{"Delete", "in the editor, remove the cue", map[string]Action{"Delete": RemoveCue{}}},
	{"Ctrl Z", "undo an edit of the talk; with Shift, redo it", map[string]Action{"Ctrl+z": Undo{}, "Ctrl+Shift+z": Redo{}, "Ctrl+y": Redo{}}},
	{"P", "the presenter's window", map[string]Action{"p": OpenPresenter{}}},
	{"B F5", "on the stage, blank the screen; fill it with the talk", map[string]Action{"b": ToggleBlank{}, "F5": Present{}}},
	{"[ ]", "start or end a time range here; or drag a ruler", map[string]Action{"[": StartRange{}, "]": EndRange{}}},
	{"W Q 0", "zoom time in or out; show all of it", map[string]Action{"w": ZoomTime{2}, "q": ZoomTime{0.5}, "0": ShowAllTime{}}},
	{"A D", "pan to earlier or later", map[string]Action{"a": PanTime{-0.25}, "d": PanTime{0.25}}},
	{"Z X", "zoom the pool in or out; with it focused, arrows pick a block", nil},
	{"Esc", "leave a full-window panel, then clear the selection, then the range", map[string]Action{"Escape": Escape{}}},
	{"G", "in a run, all its replicas", map[string]Action{"g": ShowFleet{}}},
	{"S", "the stage or the workbench", map[string]Action{"s": ToggleStage{}}},
	{"F", "full screen", map[string]Action{"f": ToggleFullscreen{}}},
	{"T", "light or dark", map[string]Action{"t": ToggleTheme{}}},
	{"L", "back to live", map[string]Action{"l": FollowLive{}}},
	{"O", "open a file", map[string]Action{"o": PickFiles{}}},
	{"?", "this list", map[string]Action{"?": ShowDialog{Name: model.HelpDialog}}},
}

// KeyName returns a KeyboardEvent's key as Shortcut.Keys names it.
func KeyName(key string, shift bool) string {
	switch {
	case len(key) == 1:
		return strings.ToLower(key)
	case shift && strings.HasPrefix(key, "Arrow"):
		return "Shift+" + key
	}
	return key
}

// WithControl returns the name of a key that is pressed with Ctrl or ⌘.
func WithControl(key string, shift bool) string {
	if shift {
		return "Ctrl+Shift+" + strings.ToLower(key)
	}
	return "Ctrl+" + strings.ToLower(key)
}

// ForKeyNow is ForKey, as things stand: it is nil for an action that does not apply.
func ForKeyNow(m *model.Model, name string) Action {
	a := ForKey(name)
	if c, conditional := a.(Conditional); a == nil || (conditional && (m.Current() == nil || !c.Applies(m))) {
		return nil
	}
	return UnlessBlank(m, a)
}

// UnlessBlank returns a, or while the screen is blank the action that shows it again, so that the talk never moves unseen.
func UnlessBlank(m *model.Model, a Action) Action {
	if m.Blank && a != (ResetTimer{}) {
		return ToggleBlank{}
	}
	return a
}

// ForPresenterKey returns what a key does in the presenter's window, or nil. It has the keys that give a talk.
func ForPresenterKey(name string) Action {
	switch name {
	case "PageDown", "ArrowRight", "ArrowDown":
		return NextCue{}
	case "PageUp", "ArrowLeft", "ArrowUp":
		return PreviousCue{}
	case " ", "b", ".", ",", "Escape":
		return ForKey(name)
	}
	return nil
}

// ForKey returns the action of the key with that name, or nil.
func ForKey(name string) Action {
	for _, s := range Shortcuts {
		if a := s.Keys[name]; a != nil {
			return a
		}
	}
	return nil
}

// ForDividerKey returns what a key does while the divider that sizes a panel has the focus, or nil.
func ForDividerKey(panel, name string) Action {
	const step = 0.02
	by, moves := map[string]float64{"ArrowLeft": -step, "ArrowUp": -step, "ArrowRight": step, "ArrowDown": step, "Home": -1, "End": 1}[name]
	switch {
	case moves:
		return MoveDivider{panel, by}
	case name == "Enter":
		return Collapse{panel, true}
	}
	return nil
}

// PressKey stands for a key that a canvas takes, so that a button can do what the key does. The board delivers it.
type PressKey struct{ Name string }

// Do implements Action. The key means nothing to the model itself.
func (PressKey) Do(*model.Model) {}
