package cli

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/test/testenv"
)

var (
	markdownLink    = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]+))?\)`)
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.+)$`)
	notInAnchor     = regexp.MustCompile(`[^a-z0-9 -]`)
)

func anchorsOf(text []byte) (anchors []string) {
	for _, heading := range markdownHeading.FindAllSubmatch(text, -1) {
		words := notInAnchor.ReplaceAllString(strings.ToLower(string(heading[1])), "")
		anchors = append(anchors, strings.ReplaceAll(words, " ", "-"))
	}
	return anchors
}

func TestEveryLinkInTheManualLeadsSomewhere(t *testing.T) {
	top, _ := filepath.Glob(filepath.Join(testenv.Root(), "*.md"))
	manual, _ := filepath.Glob(filepath.Join(testenv.Root(), "docs", "*.md"))
	if len(top) == 0 || len(manual) == 0 {
		t.Fatal("the manual was not found")
	}
	for _, page := range slices.Concat(top, manual) {
		text, err := os.ReadFile(page)
		if err != nil {
			t.Fatal(err)
		}
		for _, link := range markdownLink.FindAllStringSubmatch(string(text), -1) {
			target, anchor := page, link[2]
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(page), link[1])
			}
			_, err := os.Stat(target)
			linked, _ := os.ReadFile(target)
			if err != nil || anchor != "" && !slices.Contains(anchorsOf(linked), anchor) {
				t.Errorf("%s: %s leads nowhere", filepath.Base(page), link[0][1:])
			}
		}
	}
}
