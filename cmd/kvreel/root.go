package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
)

// version is set by `make dist`; other builds take it from the module's build information.
var version string

// Groups of commands in the help text.
const (
	groupMake  = "make"
	groupRead  = "read"
	groupStudy = "study"
)

// commands holds a constructor for each subcommand. Each command's file adds its own.
var commands []func() *cobra.Command

// usageError marks a wrong call, which exits with status 2.
type usageError struct{ error }

func usagef(format string, args ...any) error {
	return usageError{fmt.Errorf(format, args...)}
}

// exitStatus ends the program with that status. The command has already said why.
type exitStatus int

func (e exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

// newRoot builds the command tree. *started becomes true once a command's flags and arguments were accepted.
func newRoot(started *bool) *cobra.Command {
	root := &cobra.Command{
		Use:           "kvreel",
		Short:         "A flight recorder and player for LLM inference engines",
		Example:       "  kvreel record -o events.jsonl -- vllm serve Qwen/Qwen3-0.6B\n  kvreel view events.jsonl",
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			// cobra checks these only after this hook, too late to count as a wrong call.
			if err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups()); err != nil {
				return err
			}
			*started = true
			cleanUpOnSignal(cmd)
			return nil
		},
	}
	root.AddGroup(
		&cobra.Group{ID: groupMake, Title: "Make a recording:"},
		&cobra.Group{ID: groupRead, Title: "Read a recording:"},
		&cobra.Group{ID: groupStudy, Title: "Study workloads and settings:"},
	)
	for _, command := range commands {
		root.AddCommand(command())
	}
	return root
}

// run returns the exit status: 0 for success, 1 for a failed job or check, 2 for a wrong call.
func run(args []string) int {
	started := false
	root := newRoot(&started)
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(context.Background())
	if err == nil {
		return 0
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	fmt.Fprintf(os.Stderr, "%s: %s\n", cmd.CommandPath(), printable(err.Error()))
	if _, wrongCall := errors.AsType[usageError](err); wrongCall || !started {
		fmt.Fprintf(os.Stderr, "Run '%s --help' for usage.\n", cmd.CommandPath())
		return 2
	}
	return 1
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return info.Main.Version
	}
	return "(devel)"
}

// printable replaces control characters other than newline and tab, so that text from a file cannot drive the terminal.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
