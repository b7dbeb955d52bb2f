package main

import (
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
	axis, texts := &(*a.axes)[i], strings.Split(list, ",")
	if strings.HasPrefix(list, "{") { // one of vLLM's JSON settings
		texts = []string{list}
	}
	for _, text := range texts {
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
