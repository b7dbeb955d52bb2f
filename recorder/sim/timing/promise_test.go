package timing

import (
	"encoding/json"
	"errors"
	"os"
	"reflect"
	"testing"
)

// requireKept fails for each value of old that now lacks or has changed. New keys pass.
func requireKept(t *testing.T, path string, old, now any) {
	t.Helper()
	members, isObject := old.(map[string]any)
	nowMembers, _ := now.(map[string]any)
	for key, member := range members {
		requireKept(t, path+"."+key, member, nowMembers[key])
	}
	if !isObject && !reflect.DeepEqual(old, now) {
		t.Errorf("%s was %v, and is read as %v", path, old, now)
	}
}

// testdata/v1.json was written by the first release's calibrate, and is never edited or made again.
func TestVersion1FileOpensWhole(t *testing.T) {
	text, err := os.ReadFile("testdata/v1.json")
	if err != nil {
		t.Fatal(err)
	}
	profile, err := Decode(text)
	if err != nil {
		t.Fatal(err)
	}
	again, err := profile.Encode()
	var old, now any
	if err := errors.Join(err, json.Unmarshal(text, &old), json.Unmarshal(again, &now)); err != nil {
		t.Fatal(err)
	}
	requireKept(t, "", old, now)
}
