// Package provenance names and fingerprints the files that a profile or a manifest was made from.
package provenance

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"path/filepath"
)

// Path returns path as an absolute one, with the symbolic links in as much of it as exists resolved.
func Path(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	abs, err := filepath.Abs(path)
	if err != nil {
		return path
	}
	if resolved, err := filepath.EvalSymlinks(abs); err == nil {
		return resolved
	}
	if dir := filepath.Dir(abs); dir != abs {
		return filepath.Join(Path(dir), filepath.Base(abs))
	}
	return abs
}

// IsFile reports whether path can be read a second time, as a pipe cannot.
func IsFile(path string) bool {
	info, err := os.Stat(path)
	return path != "-" && err == nil && info.Mode().IsRegular()
}

// SHA256 returns the digest of a file's bytes as they are on disk.
func SHA256(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, f)
	return Hex(h), err
}

// Hex returns the digest so far.
func Hex(h hash.Hash) string { return hex.EncodeToString(h.Sum(nil)) }
