package store_test

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/store"
)

const private = "/home/ada/private notes"

// eachString visits every string in v. With grow, it first gives each pointer and slice an element.
func eachString(v reflect.Value, path string, grow bool, visit func(path string, text reflect.Value)) {
	switch v.Kind() {
	case reflect.String:
		visit(path, v)
	case reflect.Pointer:
		if grow && v.IsNil() {
			v.Set(reflect.New(v.Type().Elem()))
		}
		eachString(v.Elem(), path, grow, visit)
	case reflect.Slice:
		if grow {
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		}
		for i := range v.Len() {
			eachString(v.Index(i), path, grow, visit)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if field := v.Type().Field(i); field.IsExported() {
				eachString(v.Field(i), v.Type().Name()+"."+field.Name, grow, visit)
			}
		}
	}
}

// A new string in the format fails this test until it is redacted, or listed here and in docs/reference/check.md as kept.
func TestRedactKeepsOnlyListedStrings(t *testing.T) {
	kept := map[string]bool{}
	for _, p := range []event.Payload{
		new(event.Header), new(event.Request), new(event.Schedule), new(event.Complete), new(event.Change), new(event.Gap),
		new(event.Keyframe), new(event.Patch), new(event.Text), new(event.Cue), new(event.Client), new(event.Metrics),
		new(event.Forget), new(event.Edge), new(event.Life), new(event.Past), new(event.End), new(event.Unknown),
	} {
		eachString(reflect.ValueOf(p), "", true, func(_ string, text reflect.Value) { text.SetString(private) })
		if new(store.Redactor).Redact(&event.Event{Payload: p}) {
			eachString(reflect.ValueOf(p), "", false, func(path string, text reflect.Value) {
				if strings.Contains(text.String(), "private") {
					kept[path] = true
				}
			})
		}
	}
	want := []string{
		"Change.Pause", "Counters.Per", "Counters.Unit", "Group.Kind", "Hashing.Algorithm", "Header.Engine", "Header.EngineVersion", "Header.Requires",
		"Header.Rules", "Header.RunID", "Header.Source", "Keyframe.Paused", "Op.Kind", "Op.To", "Past.Blind", "Replica.Routing", "Settings.KVConnector", "Settings.Policy",
	}
	if diff := cmp.Diff(want, slices.Sorted(maps.Keys(kept))); diff != "" {
		t.Error(diff)
	}
}
