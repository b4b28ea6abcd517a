package filename

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/workflow"
)

// CheckTool refuses a tool that is on another site.
func (r *Rules) CheckTool(name string) error {
	if r.Remote.Has(name) {
		return fmt.Errorf("%q is on another site, and tools are sent from the device; list it under inputs", name)
	}
	return nil
}

// CheckOutput refuses an output that would replace all of a root, a home or a bucket.
func (r *Rules) CheckOutput(name string) error {
	if _, hasParent := r.Remote.Parent(name); r.Remote.Has(name) && !hasParent {
		return fmt.Errorf("%q is a whole root, home or bucket, and a run would replace it; "+
			"name a file or a folder within it", name)
	}
	return nil
}

// Check holds a workflow that was built in Go to the rules that a reader applies to each name.
func (r *Rules) Check(w *workflow.Workflow) error {
	var errs errlist.List
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if t.Command == nil {
			continue
		}
		check := func(key string, names []string, rule func(string) error) {
			for _, name := range names {
				if err := rule(name); err != nil {
					errs.Add(w.Fault(t, key+": "+err.Error()))
				}
			}
		}
		check("inputs", t.Inputs, r.checkSpelling)
		check("outputs", t.Outputs, r.checkSpelling)
		check("outputs", t.Outputs, r.CheckOutput)
		check("tools", t.Command.Tools, r.CheckTool)
		if err := t.Command.Conda.Validate(t.Command.Container); err != nil {
			errs.Add(w.Fault(t, "conda: "+err.Error()))
		}
	}
	return errs.Err()
}

// checkSpelling refuses a name with a site in it, unless it is the one that its file is known by.
func (r *Rules) checkSpelling(name string) error {
	clean, err := r.Clean(name)
	if err == nil && clean != name && (r.Remote.Has(name) || r.NamesDevice(name)) {
		return fmt.Errorf("%q must be written as %q", name, clean)
	}
	return err
}

// UsesRemote reports whether any command has a file on another site.
func UsesRemote(w *workflow.Workflow) bool {
	return slices.ContainsFunc(w.Tasks, func(t workflow.Task) bool {
		hasRemote := slices.ContainsFunc(t.Inputs, w.Remote.Has) || slices.ContainsFunc(t.Outputs, w.Remote.Has)
		return t.Command != nil && hasRemote
	})
}

// CheckListed refuses a file that a site has listed, if its name would be read as that of another.
func (r *Rules) CheckListed(name string) error {
	if clean, err := r.Clean(name); err != nil || clean != name || strings.ToValidUTF8(name, "") != name {
		return fmt.Errorf("the name %q cannot be a path, as it is not UTF-8 or has //, . or .. in it; rename the file",
			name)
	}
	return nil
}
