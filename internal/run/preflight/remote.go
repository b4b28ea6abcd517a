package preflight

import (
	"cmp"
	"fmt"
	"path"
	"path/filepath"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// place is a path with no links in it, on a file system that one or more sites see.
type place struct{ filesystem, site, path string }

func (p place) parent() (_ place, exists bool) {
	dir := path.Dir(p.path)
	return place{p.filesystem, p.site, dir}, dir != p.path
}

// CheckRemoteOutputs is CheckOutputs where a file on another site is concerned. resolved has, for each
// such file of the graph, its path there with no links in it, or "" if that is the one in its name.
func CheckRemoteOutputs(g *workflow.Graph, p *platform.Platform, resolved []string) error {
	places := placesOf(g, p, resolved)
	first := map[place]int{}
	var errs errlist.List
	for file, at := range places {
		if other, taken := first[at]; taken {
			errs.Add(clash(g, file, other, "is the same file as"))
		} else if at != (place{}) {
			first[at] = file
		}
	}
	for file, at := range places {
		for at, exists := at.parent(); exists; at, exists = at.parent() {
			if outer, taken := first[at]; taken {
				errs.Add(clash(g, file, outer, "lies inside"))
			}
		}
	}
	return errs.Err()
}

// placesOf leaves out the device's files, unless another site may see them.
func placesOf(g *workflow.Graph, p *platform.Platform, resolved []string) []place {
	w := g.Workflow
	device := p.Only(platform.Device)
	local := &protected{folders: map[string]folder{}}
	places := make([]place, len(g.Files))
	for i, node := range g.Files {
		at, isRemote := w.Remote.Locate(node.Name)
		if isRemote {
			places[i] = placeOn(p.Site(at.Site), cmp.Or(resolved[i], at.Path))
		} else if device.Filesystem != "" {
			entry, _ := local.entry(w.DevicePath(node.Name))
			places[i] = placeOn(device, filepath.ToSlash(entry))
		}
	}
	return places
}

func placeOn(site *platform.Site, file string) place {
	if site.Filesystem != "" {
		return place{filesystem: site.Filesystem, path: path.Clean(file)}
	}
	return place{site: site.Name, path: path.Clean(file)}
}

// clash is the error for two files that overlap, or nil if neither is written or CheckOutputs judges them.
func clash(g *workflow.Graph, a, b int, relation string) error {
	first, second := g.Files[a], g.Files[b]
	writer := max(first.Producer, second.Producer)
	if writer == workflow.None || first.Home == "" && second.Home == "" {
		return nil
	}
	w := g.Workflow
	const text = "outputs: %q %s %q, so writing one would change the other; choose another name"
	return w.Fault(&w.Tasks[writer], fmt.Sprintf(text, first.Name, relation, second.Name))
}
