// Package action has a type for each thing that the user can do, and the keys that do them. A control or a canvas names
// an action, and only actions change the model.
package action

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"sync"

	"github.com/kvreel/kvreel/app/internal/model"
)

// Action is a struct whose fields JSON can hold.
type Action interface {
	Do(m *model.Model)
}

// Input is an action that takes the text of a field.
type Input interface {
	Action
	WithText(text string) Action
}

// Conditional is an action whose key is left to the browser while the action makes no sense.
type Conditional interface {
	Action
	// Applies is called only while a recording is open.
	Applies(m *model.Model) bool
}

// anytime is embedded by the actions that make sense with no recording open.
type anytime struct{}

func (anytime) needsNoRecording() {}

// Applies reports whether an action makes sense, which one about a recording does only while one is open.
func Applies(m *model.Model, a Action) bool {
	_, free := a.(interface{ needsNoRecording() })
	return free || m.Current() != nil
}

// Perform does an action, unless it is about a recording and none is open, or it would spoil a clip.
func Perform(m *model.Model, a Action) {
	if m.Filming != nil && spoilsClip(a) {
		return
	}
	if Applies(m, a) {
		a.Do(m)
	}
}

// types remembers, by name, the type of every action that Encode has been given.
var types sync.Map

// Encode returns an action as text for an element's attribute. Elements carry their actions, and not handlers, because
// go-app keeps a row's first handler when the row comes to show something else.
func Encode(a Action) string {
	t := reflect.TypeOf(a)
	if _, known := types.Load(t.Name()); !known {
		types.Store(t.Name(), t)
	}
	if t.Size() == 0 {
		return t.Name()
	}
	fields, err := json.Marshal(a)
	if err != nil {
		panic(fmt.Errorf("action %s: %w", t.Name(), err))
	}
	return t.Name() + " " + string(fields)
}

// Decode returns the action that Encode gave this text for.
func Decode(text string) (Action, error) {
	name, fields, hasFields := strings.Cut(text, " ")
	known, _ := types.Load(name)
	t, ok := known.(reflect.Type)
	if !ok {
		return nil, fmt.Errorf("there is no action %q", name)
	}
	value := reflect.New(t)
	if hasFields {
		if err := json.Unmarshal([]byte(fields), value.Interface()); err != nil {
			return nil, fmt.Errorf("action %s: %w", name, err)
		}
	}
	a, _ := value.Elem().Interface().(Action) // only Encode stores types
	return a, nil
}
