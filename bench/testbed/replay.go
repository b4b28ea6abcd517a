package testbed

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/bench/testbed/filler"
	"github.com/tierwise/tierwise/workflow"
)

// leastBytes keeps the content of the smallest files distinct.
const leastBytes = 16

// Replay is a trace whose tasks sleep, and then write files.
type Replay struct {
	Trace *workflow.Workflow
	// Time and Size multiply every runtime and every file's size.
	Time, Size float64
	// Stated writes the true runtimes and sizes into the workflow. Otherwise they must be learned.
	Stated bool
}

// Fit scales a trace to the given seconds of work in all, and shrinks its files to the given bytes in all.
func Fit(trace *workflow.Workflow, seconds, bytes float64) Replay {
	var work, data float64
	for _, task := range trace.Tasks {
		work += task.BaseRuntime() * task.MaxCores()
	}
	for _, size := range sizesOf(trace) {
		data += size
	}
	return Replay{Trace: trace, Time: seconds / work, Size: min(1, bytes/data)}
}

func sizesOf(trace *workflow.Workflow) map[string]float64 {
	sizes := map[string]float64{}
	for _, file := range trace.Files {
		if file.Size != nil {
			sizes[file.Name] = *file.Size
		}
	}
	return sizes
}

// Workload names the replay.
func (r Replay) Workload(name string) Workload {
	return Workload{
		Name: name, Write: r.write,
		About: fmt.Sprintf("%d sleeping tasks, runtimes × %.3g, sizes × %.3g", len(r.Trace.Tasks), r.Time, r.Size),
	}
}

type replayStep struct {
	Kind    string   `json:"kind"`
	Cores   float64  `json:"cores"`
	Inputs  []string `json:"inputs,omitempty"`
	Outputs []string `json:"outputs,omitempty"`
	After   []string `json:"after,omitempty"`
	Where   []string `json:"where,omitempty"`
	Run     string   `json:"run"`
	Runtime *float64 `json:"runtime,omitempty"`
}

type replayDocument struct {
	Tasks map[string]replayStep `json:"tasks"`
	Files map[string]int64      `json:"files,omitempty"`
}

// replayFile stands for a file of the trace, whose own name need not be a safe path.
type replayFile struct {
	path     string
	size     int64
	supplied bool
}

func (r Replay) files() map[string]replayFile {
	sizes := sizesOf(r.Trace)
	files := map[string]replayFile{}
	add := func(names []string, folder string, supplied bool) {
		for _, name := range names {
			if _, known := files[name]; !known {
				size := max(leastBytes, int64(math.Round(sizes[name]*r.Size)))
				files[name] = replayFile{fmt.Sprintf("%s/%d", folder, len(files)), size, supplied}
			}
		}
	}
	for _, task := range r.Trace.Tasks {
		add(task.Outputs, "out", false)
	}
	for _, task := range r.Trace.Tasks {
		add(task.Inputs, "in", true)
	}
	return files
}

func (r Replay) step(task workflow.Task, files map[string]replayFile) replayStep {
	seconds := task.BaseRuntime() * r.Time
	step := replayStep{
		Kind: task.KindName(), Cores: task.MaxCores(), After: task.After, Where: task.Where,
		Run: fmt.Sprintf("work -cores %g %.4f", task.MaxCores(), seconds),
	}
	for _, name := range task.Inputs {
		step.Inputs = append(step.Inputs, files[name].path)
	}
	for _, name := range task.Outputs {
		step.Outputs = append(step.Outputs, files[name].path)
		step.Run += fmt.Sprintf(" %s %d", files[name].path, files[name].size)
	}
	if r.Stated {
		step.Runtime = &seconds
	}
	return step
}

func (r Replay) write(_ context.Context, dir string) error {
	files := r.files()
	document := replayDocument{Tasks: map[string]replayStep{}, Files: map[string]int64{}}
	for _, task := range r.Trace.Tasks {
		document.Tasks[task.ID] = r.step(task, files)
	}
	for _, file := range files {
		if file.supplied {
			if err := filler.Write(dir, file.path, file.size); err != nil {
				return err
			}
		} else if r.Stated {
			document.Files[file.path] = file.size
		}
	}
	text, err := json.MarshalIndent(document, "", " ")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, workflowFile), text, 0o666)
}
