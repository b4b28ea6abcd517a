package format

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/tierwise/tierwise/internal/format/classic"
	"github.com/tierwise/tierwise/internal/format/commands"
	"github.com/tierwise/tierwise/internal/format/dax"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/dot"
	"github.com/tierwise/tierwise/internal/format/pegasus"
	"github.com/tierwise/tierwise/internal/format/tasklist"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/internal/format/wfformat"
	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/workflow"
)

// A reading is one text on its way to a workflow.
type reading struct {
	text string
	// head is the start of the text, by which its format is told.
	head     string
	machines int
	with     workflow.Expansion
	w        *workflow.Workflow
	log      warning.Log
	warnings []string
	// document parses the text as JSON or YAML, once.
	document func() (*document.Document, error)
	// isDocument is looksLikeDocument, worked out once for the readers that ask.
	isDocument func() bool
}

func newReading(path, dir, text string) *reading {
	r := &reading{
		text: text, head: headOf(text), w: &workflow.Workflow{Path: path, Dir: dir},
		document: sync.OnceValues(func() (*document.Document, error) { return document.Parse(path, text) }),
	}
	r.isDocument = sync.OnceValue(r.looksLikeDocument)
	return r
}

// headOf ends with a whole line if it can.
func headOf(text string) string {
	const longest = 4 << 20
	if len(text) <= longest {
		return text
	}
	if end := strings.LastIndexByte(text[:longest], '\n'); end > longest/2 {
		return text[:end+1]
	}
	return text[:longest]
}

// A reader is one format of workflow.
type reader struct {
	name    string
	matches func(*reading) bool
	read    func(*reading) error
}

func byText(matches func(string) bool) func(*reading) bool {
	return func(r *reading) bool { return matches(r.head) }
}

func byDocument(matches func(document.Node) bool) func(*reading) bool {
	return func(r *reading) bool {
		if !r.isDocument() {
			return false
		}
		doc, err := r.document()
		return err == nil && matches(doc.Root())
	}
}

// fromDocument serves the formats that record their faults in a document.
func fromDocument(decode func(*reading, document.Node) error) func(*reading) error {
	return func(r *reading) error {
		doc, err := r.document()
		if err != nil {
			return err
		}
		err = decode(r, doc.Root())
		r.warnings = doc.Warnings()
		return errors.Join(doc.Err(), err)
	}
}

// readers are tried in order. Commands come last, since nothing may be run by mistake.
var readers = []reader{
	{"dax", byText(dax.Matches), func(r *reading) error { return dax.Read(r.text, r.w, &r.log) }},
	{"dot", byText(dot.Matches), func(r *reading) error { return dot.Read(r.text, r.w, &r.log) }},
	{"wfformat", byDocument(wfformat.Matches), fromDocument(func(r *reading, root document.Node) error {
		wfformat.Decode(root, r.w, &r.log)
		return nil
	})},
	{"pegasus", byDocument(pegasus.Matches), fromDocument(func(r *reading, root document.Node) error { return pegasus.Decode(root, r.w, &r.log) })},
	{"tierwise", func(r *reading) bool { return r.isDocument() }, fromDocument(decodeOwn)},
	{"stg", byText(classic.IsSTG), func(r *reading) error { return classic.ReadSTG(r.text, r.w, &r.log) }},
	{"gocj", byText(classic.IsGoCJ), func(r *reading) error { return classic.ReadGoCJ(r.text, r.w) }},
	{"etc", byText(classic.IsETC), func(r *reading) error { return classic.ReadETC(r.text, r.machines, r.w, &r.log) }},
	{"csv", (*reading).isTable, func(r *reading) error { return tasklist.Read(r.text, r.w, &r.log) }},
	{"commands", (*reading).isCommands, func(r *reading) error { return commands.Read(r.text, r.w, &r.log) }},
}

// Names lists the formats that can be read.
func Names() (names []string) {
	for _, r := range readers {
		names = append(names, r.name)
	}
	slices.Sort(names)
	return names
}

func decodeOwn(r *reading, root document.Node) error {
	if path, dir, text := r.w.Path, r.w.Dir, r.text; workflowfile.Decode(root, r.w, r.with) {
		// It keeps the text, so that editing the file does not change a run that is going on.
		r.w.Expand = func(with workflow.Expansion) (*workflow.Workflow, error) {
			again := newReading(path, dir, text)
			again.with = with
			return again.w, fromDocument(decodeOwn)(again)
		}
	}
	return nil
}

var (
	// opensDocument matches JSON, and YAML whose first line after any comments is a key or a directive.
	opensDocument = regexp.MustCompile(`^(?:\s+|#.*(?:\n|$))*(?:$|\{\s*["}]|\{\s*\w+:\s|\[\s*[{"]|---|%YAML|["']?[A-Za-z][\w-]*["']?\s*:(?:\s|\x{a0}))`)
	// continuesAsTable matches a line of cells with no space after its separators.
	continuesAsTable = regexp.MustCompile(`^(?:\s+|#.*\n)*"?[\pL_][\pL\pN_]*"?[,;\t]"?\pL`)
)

func (r *reading) hasEnding(endings ...string) bool {
	return slices.Contains(endings, filepath.Ext(strings.TrimSuffix(strings.ToLower(r.w.Path), ".gz")))
}

// looksLikeDocument also goes by the file's ending, so that a broken one gets the parser's message.
func (r *reading) looksLikeDocument() bool {
	if tasklist.Matches(r.text[:min(len(r.text), 1<<16)]) && !strings.Contains(r.text, "tasks:") && !strings.Contains(r.text, "{") {
		return false // a title may hold a colon
	}
	return opensDocument.MatchString(r.head) || r.hasEnding(".yaml", ".yml", ".json") && !classic.IsETC(r.head)
}

func (r *reading) isTable() bool {
	share := commands.Share(r.head, r.w.Dir) // a command's argument may look like a header
	return tasklist.Matches(r.head) && share < 1 ||
		r.hasEnding(".csv", ".tsv") ||
		continuesAsTable.MatchString(r.head) && share == 0
}

func (r *reading) isCommands() bool {
	return !strings.HasPrefix(r.text, "#!") && !r.hasEnding(".md", ".py", ".smk", ".nf", ".cwl", ".wdl", ".mk") &&
		commands.Share(r.head, r.w.Dir) > 0 &&
		!slices.Contains([]string{"makefile", "snakefile"}, strings.ToLower(filepath.Base(r.w.Path)))
}

// read reads the text in the named format, or for "" in the one that it looks like.
func (r *reading) read(format string) error {
	for _, candidate := range readers {
		if candidate.name == format || format == "" && candidate.matches(r) {
			err := candidate.read(r)
			r.warnings = append(r.warnings, r.log.Warnings(r.w.Path)...)
			return err
		}
	}
	if strings.HasPrefix(r.text, "#!") {
		return fmt.Errorf("%s:1: this is a script, whose lines may depend on each other; to run each by itself, give --format commands", r.w.Path)
	}
	return fmt.Errorf("%s: its format cannot be told: it is no document, table or list of numbers, and its first lines start no program that is installed here; name it with --format, as one of %s",
		r.w.Path, strings.Join(Names(), ", "))
}
