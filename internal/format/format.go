// Package format reads and writes workflow and platform files, and tells their formats apart.
package format

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/format/platformfile"
	"github.com/tierwise/tierwise/internal/format/source"
	"github.com/tierwise/tierwise/internal/format/tree"
	"github.com/tierwise/tierwise/internal/format/wfformat"
	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// defaultName is the workflow file that a folder stands for.
const defaultName = "workflow.yaml"

// Options says how to read a workflow.
type Options struct {
	// Format is "tierwise" or "wfformat"; "" tells them apart by content.
	Format string
}

// A reader is one format of workflow. It records its faults in the document.
type reader struct {
	name    string
	matches func(root tree.Node) bool
	decode  func(root tree.Node, into *workflow.Workflow, with workflow.Expansion) (expandable bool)
}

// readers are tried in order. The last takes what is left, as its messages are the most useful.
var readers = []reader{
	{"wfformat", wfformat.Matches, func(root tree.Node, into *workflow.Workflow, _ workflow.Expansion) bool {
		wfformat.Decode(root, into)
		return false
	}},
	{"tierwise", func(tree.Node) bool { return true }, workflowfile.Decode},
}

// ReadWorkflow reads a workflow file, or the workflow.yaml in a folder, and returns it with any
// warnings. Faults between tasks, such as cycles, are left for Workflow.Graph to find.
func ReadWorkflow(path string, opts Options) (*workflow.Workflow, []string, error) {
	candidates, err := readersFor(opts.Format)
	if err != nil {
		return nil, nil, err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		path = filepath.Join(path, defaultName)
	}
	text, err := source.Read(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("%w; name a workflow file, or a folder that holds %s", err, defaultName)
	}
	if err != nil {
		return nil, nil, err
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w", path, err)
	}
	return decode(&workflow.Workflow{Path: path, Dir: dir}, text, candidates, workflow.Expansion{})
}

func decode(w *workflow.Workflow, text string, candidates []reader, with workflow.Expansion) (*workflow.Workflow, []string, error) {
	doc, err := tree.Parse(w.Path, text)
	if err != nil {
		return nil, nil, err
	}
	for len(candidates) > 1 && !candidates[0].matches(doc.Root()) {
		candidates = candidates[1:]
	}
	expandable := candidates[0].decode(doc.Root(), w, with)
	if err := doc.Err(); err != nil {
		return nil, doc.Warnings(), err
	}
	if path, dir := w.Path, w.Dir; expandable {
		// It keeps the text, so that editing the file does not change a run that is going on.
		w.Expand = func(with workflow.Expansion) (*workflow.Workflow, error) {
			expanded, _, err := decode(&workflow.Workflow{Path: path, Dir: dir}, text, candidates, with)
			return expanded, err
		}
	}
	return w, doc.Warnings(), nil
}

func readersFor(format string) ([]reader, error) {
	if format == "" {
		return readers, nil
	}
	var names []string
	for _, r := range readers {
		if r.name == format {
			return []reader{r}, nil
		}
		names = append(names, r.name)
	}
	return nil, fmt.Errorf("there is no format %q; %s", format, tree.Suggest(format, names))
}

// ReadPlatform reads and validates a platform file.
func ReadPlatform(path string) (*platform.Platform, error) {
	doc, err := parse(path)
	if err != nil {
		return nil, err
	}
	return platformfile.Decode(doc, path)
}

// EditPlatform opens a platform file's text for changes. The text is UTF-8, however the file was saved.
func EditPlatform(path string) (*platformfile.Editor, error) {
	text, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	editor, err := platformfile.NewEditor(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return editor, nil
}

// CheckPlatform validates the text that a platform file is about to get.
func CheckPlatform(path, text string) error {
	doc, err := tree.Parse(path, text)
	if err == nil {
		_, err = platformfile.Decode(doc, path)
	}
	return err
}

func parse(path string) (*tree.Document, error) {
	text, err := source.Read(path)
	if err != nil {
		return nil, err
	}
	return tree.Parse(path, text)
}

// WriteWorkflow writes all that planning needs of a workflow as flat JSON. Commands are left out.
func WriteWorkflow(w io.Writer, wf *workflow.Workflow) error { return workflowfile.Write(w, wf) }

// WritePlatform writes a platform as flat JSON.
func WritePlatform(w io.Writer, p *platform.Platform) error { return platformfile.Write(w, p) }
