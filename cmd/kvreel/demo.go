package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/kvreel/kvreel/recorder/event"
	"github.com/kvreel/kvreel/recorder/sim"
	"github.com/kvreel/kvreel/recorder/sim/scene"
)

func init() { commands = append(commands, newDemo) }

func newDemo() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "demo [SCENE]",
		GroupID: groupMake,
		Short:   "Simulate a small story, with text and captions",
		Long: "Run a scene through the simulator and write its recording. SCENE is a name from --list, or a scene file\n" +
			"of your own. The tokenizer and the replies are stand-ins; the scheduling rules are vLLM's.\n" +
			"A scene with replicas needs a folder for -o.",
		Example: "  kvreel demo > events.jsonl\n  kvreel demo preemption -o preemption.jsonl\n  kvreel demo routing -o fleet\n  kvreel demo --list",
		Args:    cobra.MaximumNArgs(1),
	}
	out := addRecordingFlags(cmd, "-")
	list := cmd.Flags().Bool("list", false, "name the scenes")
	asJSON := cmd.Flags().Bool("json", false, "with --list, print JSON")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *list {
			return listScenes(cmd.OutOrStdout(), *asJSON)
		}
		if err := out.validate(); err != nil {
			return err
		}
		s, inputs, err := loadScene(append(args, scene.Default)[0])
		if err != nil {
			return err
		}
		return writeScene(out, s, inputs)
	}
	return cmd
}

func writeScene(out *recordingFlags, s *scene.Scene, inputs []string) error {
	replicas := s.Replicas()
	if len(replicas) == 1 {
		return out.write(s.Header(), inputs, s.Run)
	}
	var headers []*event.Header
	for _, replica := range replicas {
		headers = append(headers, replica.Header())
	}
	return out.writeRun(headers, inputs, func(emits []sim.Emit) error {
		for rank, replica := range replicas {
			if err := replica.Run(emits[rank]); err != nil {
				return err
			}
		}
		return nil
	})
}

func loadScene(name string) (s *scene.Scene, inputs []string, err error) {
	if s, err = scene.Find(name); err == nil {
		return s, nil, nil
	}
	if _, missing := os.Stat(name); missing != nil && name != "-" && filepath.Ext(name) == "" {
		return nil, nil, usageError{err}
	}
	text, err := readSmallFile(name)
	if err != nil {
		return nil, nil, err
	}
	s, err = scene.Parse(strings.TrimSuffix(filepath.Base(name), ".json"), text)
	return s, []string{name}, err
}

func listScenes(out io.Writer, asJSON bool) error {
	var rows []map[string]string
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, s := range scene.List() {
		if rows = append(rows, map[string]string{"name": s.Name, "title": s.Title, "about": s.About}); !asJSON {
			fmt.Fprintf(table, "%s\t%s\n", s.Name, s.About)
		}
	}
	if asJSON {
		return json.NewEncoder(out).Encode(rows)
	}
	return table.Flush()
}
