// Package dax reads Pegasus's XML workflows, versions 2 and 3. Their tasks can be planned but not run.
package dax

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/format/joblist"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

// Matches reports whether a text is XML.
func Matches(text string) bool {
	text = strings.TrimSpace(text)
	return strings.HasPrefix(text, "<?xml") || strings.HasPrefix(text, "<!") || strings.HasPrefix(text, "<adag")
}

type reader struct {
	path    string
	decoder *xml.Decoder
	log     *warning.Log
	errs    errlist.List
	jobs    []joblist.Job
	edges   []edge
	// open holds the elements that enclose the place being read, and text the last characters there.
	open []xml.StartElement
	text string
}

type edge struct {
	parent, child string
	line          int
}

// Read fills in w, whose Path is for messages.
func Read(text string, w *workflow.Workflow, log *warning.Log) error {
	if countJobs(text) > limit.Tasks {
		return fmt.Errorf("%s: %w", w.Path, limit.ErrTasks)
	}
	r := &reader{path: w.Path, decoder: xml.NewDecoder(strings.NewReader(text)), log: log}
	// The text is UTF-8 by now, whatever encoding it declares: package textfile has refused any other.
	r.decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	if err := r.walk(); err != nil {
		r.failf("%v", err)
		return r.errs.Err()
	}
	r.linkJobs()
	if err := r.errs.Err(); err != nil {
		return err
	}
	joblist.Build(w, r.jobs, log)
	return nil
}

// linkJobs gives each job its declared parents.
func (r *reader) linkJobs() {
	index := make(map[string]int, len(r.jobs))
	for i, job := range r.jobs {
		if first, taken := index[job.ID]; taken && job.ID != "" {
			r.failAt(job.Line, "the id %q is repeated from line %d; ids must differ", job.ID, r.jobs[first].Line)
		}
		index[job.ID] = i
	}
	for _, e := range r.edges {
		for _, id := range []string{e.parent, e.child} {
			if _, known := index[id]; !known {
				r.failAt(e.line, "there is no job %q", id)
			}
		}
		if child, known := index[e.child]; known {
			r.jobs[child].After = append(r.jobs[child].After, e.parent)
		}
	}
}

func (r *reader) line() int {
	line, _ := r.decoder.InputPos()
	return line
}

// failf records a fault at the line that is being read.
func (r *reader) failf(format string, args ...any) { r.failAt(r.line(), format, args...) }

func (r *reader) failAt(line int, format string, args ...any) {
	r.errs.Add(fmt.Errorf("%s:%d: %s", r.path, line, fmt.Sprintf(format, args...)))
}

func (r *reader) walk() error {
	for {
		token, err := r.decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
			return errors.New("not valid XML: " + syntax.Msg)
		}
		if err != nil {
			return fmt.Errorf("not valid XML: %w", err)
		}
		switch token := token.(type) {
		case xml.StartElement:
			r.open = append(r.open, token)
			r.text = ""
			switch {
			case len(r.open) == 1 && token.Name.Local != "adag":
				return fmt.Errorf("this XML starts with <%s>, and a Pegasus DAX with <adag>", token.Name.Local)
			case len(r.open) > limit.Depth:
				return fmt.Errorf("elements are nested more than %d deep", limit.Depth)
			}
			r.begin(token)
		case xml.CharData:
			if r.at("job", "profile") {
				r.text += string(token)
			}
		case xml.EndElement:
			if r.at("job", "profile") {
				r.profile(r.open[2])
			}
			r.open = r.open[:len(r.open)-1]
		}
	}
}

// at reports whether the open elements below the root are the named ones.
func (r *reader) at(names ...string) bool {
	if len(r.open) != len(names)+1 {
		return false
	}
	for i, name := range names {
		if r.open[i+1].Name.Local != name {
			return false
		}
	}
	return true
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return strings.TrimSpace(a.Value)
		}
	}
	return ""
}

func (r *reader) begin(e xml.StartElement) {
	switch {
	case r.at("job"):
		job := joblist.Job{Task: workflow.Task{ID: attribute(e, "id"), Kind: attribute(e, "name"), Line: r.line()}}
		r.jobs = append(r.jobs, job)
		if job.ID == "" {
			r.failf("the job has no id")
		}
		r.set("runtime", attribute(e, "runtime"))
		r.set("cores", attribute(e, "cores"))
	case r.at("dax"), r.at("dag"):
		r.failf("the job %q is a sub-workflow (<%s> %q), which cannot be planned; put its jobs in this file",
			attribute(e, "id"), e.Name.Local, cmp.Or(attribute(e, "file"), attribute(e, "name")))
		r.jobs = append(r.jobs, joblist.Job{Task: workflow.Task{ID: attribute(e, "id")}})
	case r.at("job", "uses"):
		r.use(e)
	case r.at("child", "parent"):
		r.edges = append(r.edges, edge{attribute(e, "ref"), attribute(r.open[1], "ref"), r.line()})
	}
}

func (r *reader) amount(text, what, subject string) *float64 {
	if text == "" {
		return nil
	}
	value, err := joblist.Amount(text, what, subject, r.line(), r.log)
	if err != nil {
		r.failf("%s: %v", what, err)
	}
	return &value
}

// set gives the present job a figure. Memory is in megabytes of 2^20, as Pegasus counts them.
func (r *reader) set(key, text string) {
	job := &r.jobs[len(r.jobs)-1]
	value := r.amount(text, key, job.ID)
	switch {
	case value == nil:
	case key == "runtime":
		job.Runtime = value
	case key == "cores":
		job.Cores = *value
	case key == "memory":
		job.Memory = *value * (1 << 20)
	}
}

func (r *reader) profile(e xml.StartElement) {
	key := attribute(e, "key")
	isRead := key == "runtime" || key == "cores" || key == "memory"
	if isRead && attribute(e, "namespace") == "pegasus" {
		r.set(key, strings.TrimSpace(r.text))
	}
}

func (r *reader) use(e xml.StartElement) {
	job := &r.jobs[len(r.jobs)-1]
	use := joblist.Use{Name: cmp.Or(attribute(e, "file"), attribute(e, "name"))}
	use.Size = r.amount(attribute(e, "size"), "size", use.Name)
	switch link := strings.ToLower(attribute(e, "link")); {
	case use.Name == "":
		r.failf("<uses> names no file")
	case link == "input":
		job.Reads = append(job.Reads, use)
	case link == "output", link == "checkpoint":
		job.Writes = append(job.Writes, use)
	case link == "inout":
		job.Reads = append(job.Reads, use)
		job.Writes = append(job.Writes, use)
	case link != "none":
		r.failf("the link of %q is %q; write input or output", use.Name, link)
	}
}
