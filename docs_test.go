package kvreel

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"
)

var (
	markdownCode    = regexp.MustCompile("(?ms)^```.*?^```")
	markdownLink    = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor     = regexp.MustCompile(`[^\pL\pN _-]`)
)

// markdownPages returns the text of every page by its path, without fenced code.
func markdownPages(t *testing.T) map[string]string {
	pages := map[string]string{}
	err := fs.WalkDir(os.DirFS("."), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && name != "." && (entry.Name()[0] == '.' || entry.Name() == "node_modules" || name == "dist"):
			return fs.SkipDir
		case path.Ext(name) == ".md":
			text, err := os.ReadFile(name)
			pages[name] = markdownCode.ReplaceAllString(string(text), "")
			return err
		}
		return nil
	})
	if err != nil || len(pages) < 10 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

// hasAnchor reports whether GitHub gives one of the page's headings that anchor.
func hasAnchor(page, anchor string) bool {
	for _, heading := range markdownHeading.FindAllStringSubmatch(page, -1) {
		if strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor {
			return true
		}
	}
	return false
}

func TestRelativeLinksResolve(t *testing.T) {
	pages := markdownPages(t)
	for name, text := range pages {
		for _, link := range markdownLink.FindAllStringSubmatch(text, -1) {
			if strings.Contains(link[1], ":") {
				continue
			}
			target, anchor, _ := strings.Cut(link[1], "#")
			if target == "" {
				target = path.Base(name)
			}
			target = path.Join(path.Dir(name), target)
			if _, err := os.Stat(target); err != nil || strings.HasPrefix(target, "..") {
				t.Errorf("%s links to %s, which is not in the repository", name, link[1])
			} else if page, isPage := pages[target]; isPage && anchor != "" && !hasAnchor(page, anchor) {
				t.Errorf("%s links to %s, which has no such heading", name, link[1])
			}
		}
	}
}

func TestReadmeListsEveryPage(t *testing.T) {
	pages := markdownPages(t)
	for name := range pages {
		if within(name, "docs") && !strings.Contains(pages["README.md"], "("+name+")") {
			t.Errorf("README.md does not link to %s", name)
		}
	}
}
