package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/vllm/tap"
)

func init() { commands = append(commands, newTap) }

func newTap() *cobra.Command {
	var listen string
	var text bool
	cmd := &cobra.Command{
		Use:     "tap DIR",
		GroupID: groupMake,
		Short:   "Write the vLLM plugin, for a container or another host",
		Long: `Tap writes the plugin that 'kvreel record --attach' talks to into DIR, and prints the environment that makes vLLM
load it. Nothing is installed. The tap does next to nothing until a recorder attaches, so it can stay on.

It listens on a Unix socket that only its owner can open, or on a loopback port, which can be forwarded.
Data-parallel rank N listens on PATH.N, or on the port plus N.`,
		Example: `  eval "$(kvreel tap /tmp/tap)" && vllm serve Qwen/Qwen3-0.6B
  kvreel record --attach /tmp/tap/tap.sock

  kvreel tap ./tap --listen 127.0.0.1:5570`,
		Args: cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := filepath.Abs(args[0])
			if err != nil {
				return err
			}
			if strings.ContainsRune(dir, os.PathListSeparator) {
				return usagef("PYTHONPATH cannot name %s, because it has a %q", dir, os.PathListSeparator)
			}
			addr := listen
			if addr == "" {
				addr = filepath.Join(dir, "tap.sock")
			} else if tap.CheckAddress(addr) == nil && !tap.IsTCP(addr) && !strings.HasPrefix(addr, "/") {
				if addr, err = filepath.Abs(addr); err != nil {
					return err
				}
			}
			if err := tap.CheckAddress(addr); err != nil {
				return usagef("--listen: %w", err)
			}
			if err := tap.Install(dir); err != nil {
				return err
			}
			for _, variable := range tap.Env(dir, addr, text) {
				name, value, _ := strings.Cut(variable, "=")
				fmt.Fprintf(cmd.OutOrStdout(), "export %s=%s\n", name, shellWord(value))
			}
			fmt.Fprintf(os.Stderr, "Start vLLM with that environment, then: kvreel record --attach %s\n", printable(shellWord(addr)))
			return nil
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the tap's `address`: a socket's path, or 127.0.0.1:PORT (default DIR/tap.sock)")
	cmd.Flags().BoolVar(&text, "text", false, "let a recorder that asks have prompts and output")
	return cmd
}

var plainShellWord = regexp.MustCompile(`^[\w./:,@%+=-]+$`)

// shellWord quotes s for a POSIX shell, if it needs that.
func shellWord(s string) string {
	if plainShellWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
