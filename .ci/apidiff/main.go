// Apidiff fails if a change would break a Go program that was written against the released kvreel.
//
// It runs golang.org/x/exp/apidiff, which is the apidiff command's own comparison, on every importable package.
// The command itself will not do: it reports each type that moved behind an alias as broken and then does not look
// inside it, it exits with 0 whatever it finds, and it needs the release's source, which a shallow clone lacks.
// So the release's declarations are kept in released.txt, and checked against the commit wherever git has it.
package main

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strings"

	"golang.org/x/tools/txtar"
)

const (
	release      = "3e210b04420876b32169ea4c23b3d5d1cdec2b99"
	baselineFile = "released.txt"
	repository   = "../.."
)

func main() {
	log.SetFlags(0)
	write := flag.Bool("write", false, "make "+baselineFile+" again from the released commit")
	flag.Parse()
	if err := run(*write); err != nil {
		log.Fatal("apidiff: ", err)
	}
}

func run(write bool) error {
	if write {
		text, err := describeRelease()
		if err != nil {
			return err
		}
		return os.WriteFile(baselineFile, text, 0o666)
	}
	baseline, err := os.ReadFile(baselineFile)
	if err != nil {
		return err
	}
	if err := verifyBaseline(baseline); err != nil {
		return err
	}
	released := txtar.Parse(baseline).Files
	breaks, err := findBreaks(repository, released)
	if err != nil {
		return err
	}
	if len(breaks) > 0 {
		return fmt.Errorf("these changes break programs written against %.7s:\n%s", release, strings.Join(breaks, "\n"))
	}
	log.Printf("apidiff: %d packages are compatible with %.7s", len(released), release)
	return nil
}

func verifyBaseline(baseline []byte) error {
	if exec.Command("git", "cat-file", "-e", release+"^{commit}").Run() != nil {
		log.Printf("apidiff: this checkout lacks %.7s, so %s is used as committed", release, baselineFile)
		return nil //nolint:nilerr // the comparison itself still runs
	}
	text, err := describeRelease()
	if err == nil && !bytes.Equal(text, baseline) {
		return fmt.Errorf("%s is not what %.7s declares: restore it with `go -C .ci/apidiff run . -write`", baselineFile, release)
	}
	return err
}

// describeRelease unpacks the released commit, and returns what baselineFile should hold.
func describeRelease() ([]byte, error) {
	dir, err := os.MkdirTemp("", "kvreel-release")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	archive, err := exec.Command("git", "-C", repository, "archive", release).Output()
	if err != nil {
		return nil, fmt.Errorf("git archive %s: %w", release, err)
	}
	unpack := exec.Command("tar", "-x", "-C", dir)
	unpack.Stdin, unpack.Stderr = bytes.NewReader(archive), os.Stderr
	if err := unpack.Run(); err != nil {
		return nil, err
	}
	files, err := describeModule(dir)
	if err == nil && len(files) == 0 {
		err = errors.New("the release has no importable package")
	}
	comment := fmt.Appendf(nil, "What %.7s exports, by GOOS and package. Made by `go run . -write`; do not edit.\n\n", release)
	return txtar.Format(&txtar.Archive{Comment: comment, Files: files}), err
}
