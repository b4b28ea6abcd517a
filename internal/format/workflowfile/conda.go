package workflowfile

import (
	"strings"

	"github.com/tierwise/tierwise/internal/format/condafile"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// decodeConda returns the environment of a task with this container, or nil. An empty cell stands for none.
func (td *taskDecoder) decodeConda(node document.Node, container string) *workflow.Conda {
	if !node.Exists() || td.fill.isEmptyCell(node, fromEach) {
		return nil
	}
	text := td.fill.text(node, "an environment file, or the name of an environment on the site", fromEach)
	if text == "" {
		return nil
	}
	conda := &workflow.Conda{Name: text}
	if condafile.IsFileName(text) {
		conda = td.readCondaFile(node, text)
	}
	if err := conda.Validate(container); err != nil {
		node.Failf("%v", err)
	}
	return conda
}

// checkCondaAhead reads the file of a step whose tasks are not yet known, so that a fault in it stops the run
// before anything has begun.
func (td *taskDecoder) checkCondaAhead() {
	body := td.step.body
	if conda := body.Get("conda"); td.fill.runs && !strings.Contains(conda.Raw(), "{") {
		td.decodeConda(conda, body.Get("container").Raw())
	}
}

// readCondaFile reads a file once for all the tasks that name it. It returns nil after recording a fault.
func (d *decoder) readCondaFile(node document.Node, name string) *workflow.Conda {
	name = d.checkedName(node, name)
	if known, isRead := d.condaFiles[name]; isRead {
		return known
	}
	if d.condaFiles == nil {
		d.condaFiles = map[string]*workflow.Conda{}
	}
	d.condaFiles[name] = nil
	if d.w.Remote.Has(name) {
		node.Failf("%q is on another site, and an environment file is read on the device; copy it here", name)
		return nil
	}
	conda, sources, err := condafile.Read(name, d.w.DevicePath)
	if err != nil {
		node.Failf("%v", err)
		return nil
	}
	d.w.Sources = append(d.w.Sources, sources...)
	d.condaFiles[name] = conda
	return conda
}
