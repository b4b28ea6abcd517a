package workflowfile

import (
	"io"
	"slices"

	"github.com/tierwise/tierwise/internal/format/jsonout"
	"github.com/tierwise/tierwise/workflow"
)

// Write writes the workflow as flat JSON, one task a line, without commands.
func Write(w io.Writer, wf *workflow.Workflow) error {
	producers := map[string]string{}
	for i := 0; wf.Listings != nil && i < len(wf.Tasks); i++ {
		for _, output := range wf.Tasks[i].Outputs {
			producers[output] = wf.Tasks[i].ID
		}
	}
	out := jsonout.New(w)
	out.Object(func() {
		out.Key("version").Number(version)
		out.NumberUnless("machines", float64(wf.Machines), 0)
		out.Line().Key("files").Object(func() {
			for _, f := range wf.Files {
				if f.Size != nil {
					out.Line().Key(f.Name).Number(*f.Size)
				}
			}
		})
		if slices.ContainsFunc(wf.Files, func(f workflow.File) bool { return f.At != nil }) {
			out.Line().Key("at").Object(func() {
				for _, f := range wf.Files {
					if f.At != nil {
						out.Line().Key(f.Name).Strings(f.At)
					}
				}
			})
		}
		isDelivered := func(f workflow.File) bool { return f.Deliver != "" && !wf.Remote.Has(f.Name) }
		if slices.ContainsFunc(wf.Files, isDelivered) {
			out.Line().Key("deliver").Object(func() {
				for _, f := range wf.Files {
					if isDelivered(f) {
						out.Line().Key(f.Name).String(f.Deliver)
					}
				}
			})
		}
		if wf.Results != nil {
			out.Line().Key("results").Strings(wf.Results)
		}
		out.Line().Key("tasks").Object(func() {
			for i := range wf.Tasks {
				t := wf.Tasks[i]
				var listers []string
				for _, listing := range t.ListedBy {
					listers = append(listers, producers[listing])
				}
				if listers != nil {
					t.After = union(t.After, listers)
				}
				out.Line().Key(t.ID).Object(func() { writeTask(out, &t) })
			}
		})
	})
	return out.Flush()
}

func writeTask(out *jsonout.Writer, t *workflow.Task) {
	list := func(key string, names []string) {
		if len(names) > 0 {
			out.Key(key).Strings(names)
		}
	}
	out.StringUnless("kind", t.KindName(), t.ID)
	if t.Runtime != nil || len(t.RuntimeOn) == 0 {
		out.Key("runtime").Number(t.BaseRuntime())
	}
	if len(t.RuntimeOn) > 0 {
		out.Key("runtime_on").Object(func() {
			for _, on := range t.RuntimeOn {
				out.Key(on.Site).Number(on.Seconds)
			}
		})
	}
	out.NumberUnless("cores", t.MaxCores(), 1)
	out.NumberUnless("memory", t.Memory, 0)
	if len(t.Resources) > 0 {
		out.Key("resources").Object(func() {
			for _, r := range t.Resources {
				out.Key(r.Name).Number(r.Amount)
			}
		})
	}
	list("inputs", t.Inputs)
	list("outputs", t.Outputs)
	list("after", t.After)
	list("where", t.Where)
	out.StringUnless("same_site_as", t.SameSiteAs, "")
	out.Flag("private", t.Private)
	out.Flag("temp", t.Temp)
}
