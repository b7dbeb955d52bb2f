package work

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/experiment"
)

var commandFlag = regexp.MustCompile(` --[a-z][a-z-]*[a-z]`)

// forDialog rewrites a message that was worded for the command line. A flag becomes the name of the dialog's field, and one
// that the dialog lacks is said to be the command line's.
func forDialog(message string, offered []experiment.Knob) string {
	message = strings.Replace(message, "name one, or its config.json, with --model", "choose the nearest as --model", 1)
	var lacking []string
	if !strings.Contains(message, "`kvreel ") { // a message that names a command has that command's flags
		message = commandFlag.ReplaceAllStringFunc(message, func(flag string) string {
			setting := strings.ReplaceAll(strings.TrimPrefix(flag, " --"), "-", "_")
			if slices.ContainsFunc(offered, func(k experiment.Knob) bool { return k.Setting == setting }) {
				return " " + setting
			}
			lacking = append(lacking, strings.TrimSpace(flag))
			return flag
		})
	}
	message = asSentence(message)
	if len(lacking) > 0 {
		message += " Only the command line's `kvreel simulate` takes " + strings.Join(lacking, " and ") + "."
	}
	return message
}

// asSentence adds a full stop, and a capital unless the text begins with the name of a file, a setting or a model.
func asSentence(text string) string {
	word, _, _ := strings.Cut(text, " ")
	if slices.Contains([]string{"a", "the", "there", "some", "this", "with"}, word) {
		text = strings.ToUpper(text[:1]) + text[1:]
	}
	return strings.TrimSuffix(text, ".") + "."
}

func dialogError(err error, offered []experiment.Knob) error {
	return errors.New(forDialog(err.Error(), offered))
}
