package target

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/format/filename"
	"github.com/tierwise/tierwise/workflow"
)

// FileNames lists the names by which a workflow may know a file that a person has typed: first as it is
// written, and then as a path from the working folder.
func FileNames(w *workflow.Workflow, text string, rules filename.Rules) []string {
	clean, _ := rules.Clean(text) // a name that cannot be cleaned is that of no file
	if w.Remote.Has(clean) {
		return []string{clean}
	}
	names := []string{clean}
	add := func(name string) {
		name = filepath.ToSlash(name)
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	path, err := filepath.Abs(clean)
	if err != nil {
		return names
	}
	dir, _ := filepath.Abs(w.Dir)
	if name, err := filepath.Rel(dir, path); err == nil {
		add(name)
	}
	if name, err := filepath.Rel(withoutLinks(dir), withoutLinks(path)); err == nil {
		add(name)
	}
	add(path)
	return names
}

// withoutLinks resolves the links in as much of an absolute path as exists.
func withoutLinks(path string) string {
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil || filepath.Dir(path) == path {
		return cmp.Or(resolved, path)
	}
	return filepath.Join(withoutLinks(filepath.Dir(path)), filepath.Base(path))
}

// holds reports whether a file lies below a folder.
func holds(folder, name string) bool {
	if folder == "." {
		site, _ := workflow.SplitSite(name)
		return workflow.Inside(name) && site == ""
	}
	return strings.HasPrefix(name, strings.TrimSuffix(folder, "/")+"/")
}

func isFolder(w *workflow.Workflow, name string) bool {
	info, err := os.Stat(w.DevicePath(name))
	return err == nil && info.IsDir()
}

var quotedPlaceholder = regexp.MustCompile(`\\\{[^{}]*\\\}`)

// mayBe reports whether an output of an outline could turn out to have a name.
func mayBe(output, name string) bool {
	literal := regexp.QuoteMeta(strings.ToValidUTF8(strings.TrimSuffix(output, "/"), ""))
	pattern := `(?s)^` + quotedPlaceholder.ReplaceAllString(literal, ".*") + `/?$`
	return regexp.MustCompile(pattern).MatchString(name)
}

// mayLieIn reports whether an output of an outline could turn out to lie below a folder, by way of a placeholder.
func mayLieIn(output, folder string) bool {
	start, _, hasPlaceholder := strings.Cut(output, "{")
	return hasPlaceholder && strings.HasPrefix(folder+"/", start)
}

// PendingWriters names the pending steps that may write a file. Without an outline, any may.
func PendingWriters(w *workflow.Workflow, name string) []string {
	return pendingSteps(w, func(output string) bool { return mayBe(output, name) })
}

func pendingSteps(w *workflow.Workflow, fits func(output string) bool) (steps []string) {
	for _, step := range w.Pending {
		if outline := outlineOf(w, step); outline == nil || slices.ContainsFunc(outline.Outputs, fits) {
			steps = append(steps, step)
		}
	}
	return steps
}

func outlineOf(w *workflow.Workflow, step string) *workflow.Outline {
	for i := range w.Outlines {
		if w.Outlines[i].Step == step {
			return &w.Outlines[i]
		}
	}
	return nil
}
