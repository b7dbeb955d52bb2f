package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"unicode/utf8"
)

const forceHelp = "replace the output even if it is a real engine's recording"

// namesSameFile reports whether two paths lead to one file, which need not exist yet.
func namesSameFile(a, b string) bool {
	same := func(a, b string) bool {
		infoA, errA := os.Stat(a)
		infoB, errB := os.Stat(b)
		return filepath.Clean(a) == filepath.Clean(b) || errA == nil && errB == nil && os.SameFile(infoA, infoB)
	}
	return same(a, b) || filepath.Base(a) == filepath.Base(b) && same(filepath.Dir(a), filepath.Dir(b))
}

// unprintable matches the control characters that JSON need not escape.
var unprintable = regexp.MustCompile(`[\x{7f}-\x{9f}\x{61c}\x{200e}\x{200f}\x{202a}-\x{202e}\x{2066}-\x{2069}]`)

// printJSON prints a value, on one line if indent is empty, with nothing in it that could drive a terminal.
func printJSON(out io.Writer, value any, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	_, err := out.Write(unprintable.ReplaceAllFunc(text.Bytes(), func(char []byte) []byte {
		r, _ := utf8.DecodeRune(char)
		return fmt.Appendf(nil, `\u%04x`, r)
	}))
	return err
}

// printAll prints the text that write makes, and reports a failure to do so.
func printAll(out io.Writer, write func(io.Writer)) error {
	var text bytes.Buffer
	write(&text)
	_, err := text.WriteTo(out)
	return err
}
