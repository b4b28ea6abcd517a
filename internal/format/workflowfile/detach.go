package workflowfile

import (
	"slices"
	"strings"
	"sync"
	"unique"

	"github.com/tierwise/tierwise/workflow"
)

// detachFromText copies a flat workflow's names out of the file's text, which can then be freed. For a million
// tasks, that text is five times as large as the names.
func (d *decoder) detachFromText() {
	for i := range d.w.Files {
		f := &d.w.Files[i]
		f.Name = strings.Clone(f.Name)
		f.Deliver = interned(f.Deliver)
		replaceEach(f.At, interned)
	}
	replaceEach(d.w.Results, d.listedName)
	// The parts can run side by side, since tasks share no slices and the index of files is only read.
	const partSize = 50_000
	var parts sync.WaitGroup
	for tasks := range slices.Chunk(d.w.Tasks, partSize) {
		parts.Go(func() { d.detachTasks(tasks) })
	}
	parts.Wait()
}

func (d *decoder) detachTasks(tasks []workflow.Task) {
	for i := range tasks {
		t := &tasks[i]
		t.ID = strings.Clone(t.ID)
		t.Kind = interned(t.Kind)
		t.SameSiteAs = strings.Clone(t.SameSiteAs)
		replaceEach(t.Inputs, d.listedName)
		replaceEach(t.Outputs, d.listedName)
		replaceEach(t.After, strings.Clone)
		replaceEach(t.Where, interned)
		for j := range t.RuntimeOn {
			t.RuntimeOn[j].Site = interned(t.RuntimeOn[j].Site)
		}
		for j := range t.Resources {
			t.Resources[j].Name = interned(t.Resources[j].Name)
		}
	}
}

// listedName is the copy of a file's name that the list of files holds, or else a new one.
func (d *decoder) listedName(name string) string {
	if i, listed := d.fileIndex.Find(name); listed {
		return d.w.Files[i].Name
	}
	return strings.Clone(name)
}

// interned is the one copy of a word that many tasks repeat.
func interned(word string) string {
	if word == "" {
		return ""
	}
	return unique.Make(word).Value()
}

func replaceEach(texts []string, replace func(string) string) {
	for i, text := range texts {
		texts[i] = replace(text)
	}
}
