package scene

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// control is the one thing that a visitor can change in a scene.
type control struct {
	Label   string   `json:"label"`
	Choices []choice `json:"choices"`
}

// choice is a value of a control. The usual one has no settings or requests of its own.
type choice struct {
	Name     string                     `json:"name"`
	Config   map[string]json.RawMessage `json:"config,omitempty"`   // laid over the scene's
	Requests []request                  `json:"requests,omitempty"` // in place of the scene's
}

func (c choice) isUsual() bool { return len(c.Config) == 0 && len(c.Requests) == 0 }

// Control returns the label of the scene's control, its choices, and the one that the scene runs under. A scene that has
// no control has no choices.
func (s *Scene) Control() (label string, choices []string, chosen string) {
	if s.file.Control == nil {
		return "", nil, ""
	}
	for _, c := range s.file.Control.Choices {
		choices = append(choices, c.Name)
	}
	return s.file.Control.Label, choices, s.chosen
}

// With returns the scene under a choice of its control, or with "" under the usual one. It has as many cues.
func (s *Scene) With(choice string) (*Scene, error) {
	other := *s
	if err := other.prepare(choice); err != nil {
		return nil, fmt.Errorf("scene %s: %w", s.Name, err)
	}
	return &other, nil
}

// choose sets the scene's choice, requests and cues, and returns its settings.
func (s *Scene) choose(name string) (config json.RawMessage, err error) {
	f := &s.file
	chosen, err := f.Control.find(name)
	if err != nil {
		return nil, err
	}
	s.chosen, s.requests, s.cues = chosen.Name, f.Requests, slices.Clone(f.Cues)
	if len(chosen.Requests) > 0 {
		s.requests = chosen.Requests
	}
	for i := range s.cues {
		c := &s.cues[i]
		if err := c.giveWay(f.Control, chosen.Name); err != nil {
			return nil, fmt.Errorf("cues[%d]: %w", i, err)
		}
		c.Picture, c.Hide = cmp.Or(c.Picture, f.Picture), cmp.Or(c.Hide, f.Hide)
	}
	if len(chosen.Config) == 0 {
		return f.Config, nil
	}
	settings := map[string]json.RawMessage{}
	if len(f.Config) > 0 && string(f.Config) != "null" {
		if err := json.Unmarshal(f.Config, &settings); err != nil {
			return nil, fmt.Errorf("config: %w", err)
		}
	}
	maps.Copy(settings, chosen.Config)
	return json.Marshal(settings)
}

// find returns a choice by name, or with "" the usual one. A nil control has only that.
func (c *control) find(name string) (choice, error) {
	switch {
	case c == nil && name == "":
		return choice{}, nil
	case c == nil:
		return choice{}, fmt.Errorf("it has no control, so there is no choice %.40q", name)
	}
	var names []string
	for _, one := range c.Choices {
		if one.Name == "" || strings.Contains(one.Name, ",") || slices.Contains(names, one.Name) {
			return choice{}, errors.New(`each choice of its control needs a "name" of its own, with no comma`)
		}
		names = append(names, one.Name)
	}
	i := slices.IndexFunc(c.Choices, func(one choice) bool { return one.Name == name || name == "" && one.isUsual() })
	switch {
	case i >= 0:
		return c.Choices[i], nil
	case name == "":
		return choice{}, errors.New(`its control needs a usual choice, which has no "config" and no "requests"`)
	}
	return choice{}, fmt.Errorf("there is no choice %.40q: choose from %s", name, strings.Join(names, ", "))
}

// giveWay lays over a cue the fields that it has for a choice.
func (c *cue) giveWay(control *control, chosen string) error {
	instead := c.Instead
	c.Instead = nil
	for _, names := range slices.Sorted(maps.Keys(instead)) {
		for name := range strings.SplitSeq(names, ",") {
			if _, err := control.find(name); err != nil {
				return err
			}
			other := *c
			decoder := json.NewDecoder(bytes.NewReader(instead[names]))
			decoder.DisallowUnknownFields()
			if err := decoder.Decode(&other); err != nil {
				return err
			}
			if name == chosen {
				*c = other
			}
		}
	}
	return nil
}
