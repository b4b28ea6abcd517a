package workspace

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/tierwise/tierwise/internal/base/symlink"
	"github.com/tierwise/tierwise/internal/format"
	"github.com/tierwise/tierwise/internal/run/preflight"
	"github.com/tierwise/tierwise/internal/run/state"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// inputTest is preflight.InputTest for the named workflow and all that have run in its folder, as they
// are now. What they read may be a former output.
func inputTest(s *state.State, folder, name string, p *platform.Platform) (func(path string) bool, error) {
	names, err := s.Workflows()
	if err != nil {
		return nil, err
	}
	if !slices.Contains(names, name) {
		names = append(names, name)
	}
	var graphs []*workflow.Graph
	for _, name := range names {
		path := filepath.Join(folder, name)
		if info, err := os.Stat(path); err != nil || info.IsDir() {
			continue
		}
		g, err := readGraph(path, p)
		if err != nil {
			return nil, fmt.Errorf("%w\n--outputs must know what %s reads, so that it removes no input; "+
				"mend that file, or move it away", err, path)
		}
		graphs = append(graphs, g)
	}
	return preflight.InputTest([]string{p.Path}, graphs...), nil
}

func readGraph(path string, p *platform.Platform) (*workflow.Graph, error) {
	w, _, err := format.ReadWorkflow(path, format.Options{Platform: p})
	if err != nil {
		return nil, err
	}
	return w.Graph()
}

// disownLinks is for an output that the user has replaced with a link to an equal file, such as an input
// or another output. No run wrote that file under this name, so none may write to it through the link.
func (w *Work) disownLinks(spared []string) {
	wf := w.Graph.Workflow
	isInput := sync.OnceValue(func() func(string) bool { return preflight.InputTest(spared, w.Graph) })
	folder := sync.OnceValue(func() string {
		dir, _ := filepath.Abs(wf.Dir)
		dir, _ = filepath.EvalSymlinks(dir)
		return dir + string(filepath.Separator)
	})
	for _, f := range w.ledger.Files.All {
		if !f.Seen.Written || f.Seen.Mode.IsDir() {
			continue
		}
		path, _ := filepath.Abs(wf.DevicePath(f.Name))
		target, _ := symlink.Resolve(path)
		if target != path && (strings.HasPrefix(target, folder()) || isInput()(target)) {
			f.Disown()
		}
	}
}
