package web

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/kvreel/kvreel/app/paint"
)

// A saved picture paints what the page colours by class, so each class must have the same colour both ways.
func TestPaintedClassesHaveTheStyleSheetsColours(t *testing.T) {
	var css string
	for _, name := range []string{"assets/1-base.css", "assets/1-causes.css"} {
		text, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		css += string(text)
	}
	variable := func(name string) string { return regexp.MustCompile(name + `: (#\w{6})`).FindStringSubmatch(css)[1] }
	palette := paint.NewPalette(variable)
	rules := regexp.MustCompile(`(?m)^(\.[\w., ]+) \{ --is: var\((--[\w-]+)\); \}`).FindAllStringSubmatch(css, -1)
	if len(rules) < 15 {
		t.Fatalf("only %d rules were found", len(rules))
	}
	for _, rule := range rules {
		for class := range strings.SplitSeq(rule[1], ", ") {
			if got, want := palette.Of(class[1:]).CSS(), variable(rule[2])+"ff"; got != want {
				t.Errorf("%s is painted %s, and on the page is %s", class, got, want)
			}
		}
	}
}
