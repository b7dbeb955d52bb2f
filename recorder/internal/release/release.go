// Package release holds what differs between vLLM's releases outside the scheduler's own rules: which releases there
// are, which flags `vllm serve` has in each, and what they default to. TestVLLMReleases holds the flags to the releases' source.
package release

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Version is a release of vLLM.
type Version struct{ Major, Minor, Patch int }

// V returns the release 0.minor.patch.
func V(minor, patch int) Version { return Version{0, minor, patch} }

// Known lists the releases whose source was read, oldest first.
var Known = []Version{
	V(10, 2), V(11, 0), V(11, 1), V(11, 2), V(12, 0), V(13, 0), V(14, 0), V(14, 1), V(15, 0), V(15, 1), V(16, 0),
	V(17, 0), V(17, 1), V(18, 0), V(18, 1), V(19, 0), V(19, 1), V(20, 0), V(20, 1), V(20, 2), V(21, 0), V(22, 0),
	V(22, 1), V(23, 0), V(24, 0), V(25, 0), V(25, 1), V(26, 0), V(27, 0), V(27, 1), V(28, 0), V(29, 0), V(30, 0),
	V(31, 0), V(32, 0), V(33, 0), V(34, 0), V(35, 0),
}

// The ends of Known.
var (
	Oldest = Known[0]
	Newest = Known[len(Known)-1]
)

func (v Version) String() string { return fmt.Sprintf("%d.%d.%d", v.Major, v.Minor, v.Patch) }

// Compare orders releases, as cmp.Compare does numbers.
func (v Version) Compare(w Version) int {
	return cmp.Or(cmp.Compare(v.Major, w.Major), cmp.Compare(v.Minor, w.Minor), cmp.Compare(v.Patch, w.Patch))
}

// AtLeast reports whether v is first or a later release.
func (v Version) AtLeast(first Version) bool { return v.Compare(first) >= 0 }

// Name returns the shortest text that Parse reads as v: the last patch of a minor release goes without its number.
func (v Version) Name() string {
	short := fmt.Sprintf("%d.%d", v.Major, v.Minor)
	if last, _ := Parse(short); last == v {
		return short
	}
	return v.String()
}

// versionForm is a Python package's version, as in 0.19, v0.11.2, 0.10.1.1, 0.20.1rc1.dev45+g1a2b3c.cu129 or 0.11.0-rocm.
var versionForm = regexp.MustCompile(`^v?(\d{1,4})\.(\d{1,4})(?:\.(\d{1,4})(?:\.\d+)?)?((?:[._-]?(?:a|b|rc|post|dev)\d*)*)(?:[+-][\w.+-]+)?$`)

// Parse reads a version, and ignores any suffix. Without a patch number it means that minor release's last known patch.
// It fails on text that names no release, such as the 0.1.devN of a vLLM that was built without its git tags.
func Parse(text string) (v Version, ok bool) {
	v, _, ok = parse(text)
	return v, ok
}

func parse(text string) (v Version, development, ok bool) {
	parts := versionForm.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return Version{}, false, false
	}
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n } // 0 where there are none
	v, development = Version{number(parts[1]), number(parts[2]), number(parts[3])}, strings.Contains(parts[4], "dev")
	if development && !v.AtLeast(V(2, 0)) {
		return Version{}, false, false
	}
	for _, known := range Known {
		if parts[3] == "" && known.Major == v.Major && known.Minor == v.Minor {
			v = known
		}
	}
	return v, development, true
}

// Check refuses a user's choice of release that Nearest could only guess at.
func Check(text string) error {
	if _, ok := Parse(text); !ok && text != "" && text != "latest" {
		return fmt.Errorf("there are no rules %.40q: name a vLLM release from %s to %s", text, Oldest, Newest)
	}
	return nil
}

// Nearest returns the known release that stands for a recorded version. doubt is empty if it is that very release, and
// otherwise says why another was taken, or why the engine may differ from it. "" and "latest" mean the newest.
func Nearest(text string) (v Version, doubt string) {
	asked, development, ok := parse(text)
	at, known := slices.BinarySearchFunc(Known, asked, Version.Compare)
	switch {
	case text == "" || text == "latest":
		return Newest, ""
	case !ok:
		return Newest, fmt.Sprintf("the vLLM version %.40q names no release", text)
	case at == 0 && !known:
		return Oldest, fmt.Sprintf("vLLM %.40s is older than any release that this kvreel knows", text)
	case at == len(Known):
		return Newest, fmt.Sprintf("vLLM %.40s is newer than any release that this kvreel knows", text)
	}
	if !known {
		at--
	}
	switch {
	case development:
		return Known[at], fmt.Sprintf("vLLM %.40s is a development build, which lies between releases", text)
	case !known:
		return Known[at], fmt.Sprintf("vLLM %.40s is a patch release that this kvreel does not know", text)
	}
	return asked, ""
}
