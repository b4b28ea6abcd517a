package lambdazip

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/setup/pack"
	"github.com/tierwise/tierwise/internal/site/builds"
)

// unzippedLimit is the most that Lambda unpacks. Its limit of 50 MiB on the zip itself holds only
// for a direct upload, and the template takes the zip from S3.
const unzippedLimit = 250 << 20

type entry struct {
	name, source string
	executable   bool
}

// content is what goes into the zip, in order of name.
type content struct {
	entries  []entry
	warnings []string
}

type gatherer struct {
	system  builds.System
	byName  map[string]entry
	size    int64
	dynamic []string
}

func gather(worker pack.Worker, added []string) (content, error) {
	g := gatherer{system: builds.System{OS: "linux", Arch: worker.Arch}, byName: map[string]entry{}}
	if err := g.addFile(entry{"bootstrap", worker.Path, true}); err != nil {
		return content{}, err
	}
	for _, source := range added {
		if err := g.add(source); err != nil {
			return content{}, fmt.Errorf("--add: %w", err)
		}
	}
	if g.size > unzippedLimit {
		return content{}, fmt.Errorf("the function would unzip to %d MiB, and Lambda allows %d; "+
			"add less, or use 'tierwise function package image'",
			(g.size+1<<20-1)>>20, unzippedLimit>>20)
	}
	var c content
	for _, name := range slices.Sorted(maps.Keys(g.byName)) {
		c.entries = append(c.entries, g.byName[name])
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if file, ok := g.byName[dir]; ok {
				return content{}, fmt.Errorf("--add: %s would be both the file %s and a folder", dir, file.source)
			}
		}
	}
	if len(g.dynamic) > 0 {
		c.warnings = []string{"these programs are dynamically linked, " +
			"and start only if Amazon Linux 2023 has their libraries: " + strings.Join(g.dynamic, ", ")}
	}
	return c, nil
}

// add puts a file, or what a folder holds, into bin/.
func (g *gatherer) add(source string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return g.addFile(entry{"bin/" + filepath.Base(source), source, true})
	}
	return fs.WalkDir(os.DirFS(source), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			return fmt.Errorf("in %s: %w", source, err)
		}
		if found.IsDir() {
			return nil
		}
		return g.addFile(entry{name: "bin/" + name, source: filepath.Join(source, name)})
	})
}

func (g *gatherer) addFile(e entry) error {
	info, err := os.Stat(e.source)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is neither a file nor a link to one", e.source)
	}
	if other, taken := g.byName[e.name]; taken {
		return fmt.Errorf("%s and %s would both be %s", other.source, e.source, e.name)
	}
	binary, isBinary := pack.Inspect(e.source)
	if isBinary && binary.System != g.system {
		return fmt.Errorf("%s is built for %s, and the function runs on %s", e.source, binary.System, g.system)
	}
	if binary.Dynamic {
		g.dynamic = append(g.dynamic, e.source)
	}
	e.executable = e.executable || info.Mode()&0o111 != 0
	g.byName[e.name] = e
	g.size += info.Size()
	return nil
}
