package filename

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/workflow"
)

// A Glob is an Expansion's.
type Glob = func(pattern string, hidden bool) ([]string, error)

var escapeWildcards = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)

// ListFolders replaces each input that is a folder in a bucket, and that no task writes, with its objects.
// Such a folder is only a prefix, with no size or date by which to tell that it has changed.
func (r *Rules) ListFolders(w *workflow.Workflow, glob Glob) error {
	written := map[string]bool{}
	for i := range w.Tasks {
		for _, name := range w.Tasks[i].Outputs {
			if r.Remote.InBucket(name) {
				written[name] = true
			}
		}
	}
	isFolder := func(name string) bool {
		return r.Remote.InBucket(name) && strings.HasSuffix(name, "/") && !written[name]
	}
	var errs errlist.List
	listed := map[string][]string{}
	for i := range w.Tasks {
		t := &w.Tasks[i]
		if t.Command == nil || !slices.ContainsFunc(t.Inputs, isFolder) {
			continue
		}
		var inputs []string
		for _, name := range t.Inputs {
			if !isFolder(name) {
				inputs = append(inputs, name)
				continue
			}
			if _, known := listed[name]; !known {
				var err error
				listed[name], err = r.objectsIn(name, glob)
				if err != nil {
					errs.Add(w.Fault(t, err.Error()))
				}
			}
			inputs = append(inputs, listed[name]...)
		}
		t.Inputs = inputs
	}
	return errs.Err()
}

func (r *Rules) objectsIn(folder string, glob Glob) (objects []string, err error) {
	names, err := glob(escapeWildcards.Replace(folder)+"**", true)
	if err != nil {
		return nil, fmt.Errorf("input %q cannot be listed: %w", folder, err)
	}
	for _, name := range names {
		// Consoles mark a folder with an empty object whose key ends in a slash.
		if strings.HasSuffix(name, "/") {
			continue
		}
		if err := r.CheckListed(name); err != nil {
			return nil, fmt.Errorf("input %q: %w", folder, err)
		}
		objects = append(objects, name)
	}
	if objects == nil {
		return nil, fmt.Errorf("missing input %q: no task writes it and it holds no object; "+
			"correct the name, or add a task that writes it", folder)
	}
	return objects, nil
}
