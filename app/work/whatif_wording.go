package work

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/kvreel/kvreel/recorder/experiment"
)

var commandFlag = regexp.MustCompile(` --[a-z][a-z-]*[a-z]`)

// forDialog rewrites a message that was worded for the command line. A flag becomes the name of the dialog's field, and
// advice to use one that the dialog lacks gives way to a pointer to the command line.
func forDialog(message string, offered []experiment.Knob) string {
	if strings.Contains(message, "`kvreel ") { // a message that names a command has that command's flags
		return asSentence(message)
	}
	message = strings.Replace(message, "name one, or its config.json, with --model", "choose the nearest as --model", 1)
	message = commandFlag.ReplaceAllStringFunc(message, func(flag string) string {
		setting := strings.ReplaceAll(strings.TrimPrefix(flag, " --"), "-", "_")
		if slices.ContainsFunc(offered, func(k experiment.Knob) bool { return k.Setting == setting }) {
			return " " + setting
		}
		return flag
	})
	cut := strings.LastIndex(message, "; ") // the advice follows the problem
	if cut < 0 || !commandFlag.MatchString(message[cut:]) {
		return asSentence(message)
	}
	hasFlag := func(advice string) bool { return commandFlag.MatchString(" " + advice) }
	problem := message[:cut]
	if rest := slices.DeleteFunc(strings.Split(message[cut+2:], ", or "), hasFlag); len(rest) > 0 {
		problem += "; " + strings.Join(rest, ", or ")
	}
	return asSentence(problem) + " On the command line, `kvreel simulate` has a flag for this."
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
