package workflowfile_test

import (
	"reflect"
	"testing"
	"unsafe"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/filename"
	"github.com/tierwise/tierwise/internal/format/workflowfile"
	"github.com/tierwise/tierwise/workflow"
)

// stringsIn lists every string that a value leads to.
func stringsIn(v reflect.Value) (texts []string) {
	switch v.Kind() {
	case reflect.String:
		return []string{v.String()}
	case reflect.Pointer:
		return stringsIn(v.Elem())
	case reflect.Slice:
		for i := range v.Len() {
			texts = append(texts, stringsIn(v.Index(i))...)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			texts = append(texts, stringsIn(v.Field(i))...)
		}
	default:
	}
	return texts
}

func TestAFlatWorkflowDoesNotKeepItsTextAlive(t *testing.T) {
	const text = `{"files": {"in": 1}, "at": {"in": ["vm"]}, "results": ["out"], "deliver": {"out": "vm"}, "tasks": {
		"one": {"kind": "first", "inputs": ["in"], "outputs": ["mid"], "where": ["vm"], "runtime_on": {"vm": 1}},
		"two": {"inputs": "mid", "outputs": "out", "after": "one", "same_site_as": "one", "resources": {"gpu": 1}}}}`
	doc, err := document.Parse("w.json", text)
	if err != nil {
		t.Fatal(err)
	}
	w := &workflow.Workflow{}
	workflowfile.Decode(doc.Root(), w, filename.Rules{}, workflow.Expansion{})
	if err := doc.Err(); err != nil || len(w.Tasks) != 2 {
		t.Fatalf("%d tasks: %v", len(w.Tasks), err)
	}
	address := func(s string) uintptr { return uintptr(unsafe.Pointer(unsafe.StringData(s))) }
	for _, name := range stringsIn(reflect.ValueOf(w)) {
		if name != "" && address(name)-address(text) < uintptr(len(text)) {
			t.Errorf("%q lies in the text", name)
		}
	}
}
