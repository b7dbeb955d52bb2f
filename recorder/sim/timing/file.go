package timing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/kvreel/kvreel/recorder/internal/arch"
)

// fileVersion is the newest. Version 2 has kernels or a model's shape, which a reader of version 1 would pass over.
const fileVersion = 2

type file struct {
	Version int `json:"kvreel_timing"`
	Profile
}

// Encode returns the profile as a timing file.
func (p *Profile) Encode() ([]byte, error) {
	version := fileVersion
	if p.Kernels == (Kernels{}) && p.Model.Shape == (arch.Shape{}) {
		version = 1
	}
	text, err := json.MarshalIndent(file{version, *p}, "", "  ")
	return append(text, '\n'), err
}

// Decode reads a timing file.
func Decode(text []byte) (*Profile, error) {
	var f file
	if err := json.NewDecoder(bytes.NewReader(text)).Decode(&f); err != nil {
		return nil, fmt.Errorf("not a timing file from kvreel calibrate: %w", err)
	}
	if f.Version == 0 {
		return nil, errors.New(`not a timing file from kvreel calibrate: it has no "kvreel_timing"`)
	} else if f.Version < 0 || f.Version > fileVersion {
		return nil, fmt.Errorf("the timing file has version %d and this kvreel reads up to %d: upgrade kvreel", f.Version, fileVersion)
	}
	return &f.Profile, f.Validate()
}
