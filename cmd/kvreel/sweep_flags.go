package main

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/experiment"
)

// axisFlag lets a setting take several values. The engine's flags keep the last, which every trial overrides.
type axisFlag struct {
	settingFlag
	axes *[]experiment.Axis
}

func (a axisFlag) Set(list string) error {
	i := slices.IndexFunc(*a.axes, func(axis experiment.Axis) bool { return axis.Setting == a.name })
	if i < 0 {
		i, *a.axes = len(*a.axes), append(*a.axes, experiment.Axis{Setting: a.name})
	}
	axis := &(*a.axes)[i]
	for _, text := range splitValues(list) {
		if text = strings.TrimSpace(text); text == "" {
			return fmt.Errorf("a value is missing in %q", list)
		}
		if err := a.settingFlag.Set(text); err != nil {
			return err
		}
		if value := a.values[a.name]; !slices.Contains(axis.Values, value) {
			axis.Values = append(axis.Values, value)
		}
	}
	return nil
}

// splitValues parts a list at its commas, but for those within one of vLLM's JSON settings.
func splitValues(list string) (values []string) {
	for more := true; more; {
		object := 0 // the bytes of the JSON object that the list begins with
		if strings.HasPrefix(strings.TrimSpace(list), "{") {
			d := json.NewDecoder(strings.NewReader(list))
			if d.Decode(new(json.RawMessage)) != nil {
				return append(values, list) // the setting says what is wrong with it
			}
			object = int(d.InputOffset())
		}
		head, rest, found := strings.Cut(list[object:], ",")
		values, list, more = append(values, list[:object]+head), rest, found
	}
	return values
}
