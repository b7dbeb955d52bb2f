package timing

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

const fileVersion = 1

type file struct {
	Version int `json:"kvreel_timing"`
	Profile
}

// Encode returns the profile as a timing file.
func (p *Profile) Encode() ([]byte, error) {
	text, err := json.MarshalIndent(file{fileVersion, *p}, "", "  ")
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
	} else if f.Version != fileVersion {
		return nil, fmt.Errorf("the timing file has version %d and this kvreel reads %d: upgrade kvreel", f.Version, fileVersion)
	}
	return &f.Profile, f.Validate()
}
