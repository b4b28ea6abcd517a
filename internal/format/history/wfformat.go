package history

import (
	"fmt"
	"slices"

	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/internal/format/wfformat"
	"github.com/tierwise/tierwise/workflow"
)

func readWfFormat(path, text string) (records []Record, warnings []string, err error) {
	doc, err := document.Parse(path, text)
	if err != nil {
		return nil, nil, err
	}
	root := doc.Root()
	if !wfformat.Matches(root) {
		root.Failf("this JSON has no schemaVersion, so it is no WfFormat trace; " +
			"give such a trace, a CSV file or a Nextflow trace")
		return nil, nil, doc.Err()
	}
	var w workflow.Workflow
	measured := wfformat.DecodeRecords(root, &w, &warning.Log{})
	sizes := make(map[string]float64, len(w.Files))
	for _, file := range w.Files {
		if file.Size != nil {
			sizes[file.Name] = *file.Size
		}
	}
	for i, task := range w.Tasks {
		if task.Runtime == nil {
			continue
		}
		r := Record{Kind: task.KindName(), Seconds: *task.Runtime}
		r.InputBytes = total(task.Inputs, sizes)
		r.OutputBytes = total(task.Outputs, sizes)
		if task.Memory > 0 {
			r.Memory = new(task.Memory)
		}
		if percent := measured[i].Get("avgCPU"); percent.Kind() == document.Scalar {
			r.CPU = new(percent.Quantity(percentOf(r.Seconds)))
		}
		records = append(records, r)
	}
	if err := doc.Err(); err != nil {
		return nil, nil, err
	}
	if untimed := len(w.Tasks) - len(records); untimed > 0 {
		const leftOut = "%s: %d of %d tasks are left out, because they have no runtimeInSeconds"
		warnings = append(warnings, fmt.Sprintf(leftOut, path, untimed, len(w.Tasks)))
	}
	return records, warnings, nil
}

// total adds up the sizes of the distinct files. It is nil unless every one has a size.
func total(files []string, sizes map[string]float64) *float64 {
	sum := 0.0
	for _, name := range slices.Compact(slices.Sorted(slices.Values(files))) {
		size, known := sizes[name]
		if !known {
			return nil
		}
		sum += size
	}
	return &sum
}
