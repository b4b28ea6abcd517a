package probe

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/tierwise/tierwise/internal/worker"
	"github.com/tierwise/tierwise/internal/worker/proc"
	"github.com/tierwise/tierwise/platform"
)

// markers are the small files that one site has written, for the others to look for.
type markers struct {
	site *platform.Site
	// folders are shell words. Each gets a file with the same name and content, both random.
	folders       []string
	name, content string
	// paths are those of the files that were written.
	paths []string
}

// findFilesystems groups the sites that see each other's files. Stand-ins are left out: they stand for other
// machines, although they are on this one.
func (pr *prober) findFilesystems(ctx context.Context, up []*platform.Site) {
	sites := slices.DeleteFunc(slices.Clone(up), func(s *platform.Site) bool {
		hasFailed := func(found *Site) bool { return found.Name == s.Name && found.Error != "" }
		return !s.HasFilesystem() || s.Reach.Local || slices.ContainsFunc(pr.Findings.Sites, hasFailed)
	})
	if len(sites) < 2 || ctx.Err() != nil {
		return
	}
	pr.Progress("looking for shared file systems")
	leaveOut := func(s *platform.Site, err error) {
		pr.Progress(fmt.Sprintf("the file system of %s was not compared: %v", s.Name, err))
	}
	var written []*markers
	for _, s := range sites {
		m := &markers{site: s, folders: pr.foldersOf(s), name: ".tierwise-probe-" + rand.Text(), content: rand.Text()}
		defer pr.removeMarkers(ctx, m)
		if err := pr.writeMarkers(ctx, m); err != nil {
			leaveOut(s, err)
			continue
		}
		written = append(written, m)
	}
	sees := map[string][]string{}
	for _, m := range written {
		seen, err := pr.lookForMarkers(ctx, m.site, written)
		if err != nil {
			leaveOut(m.site, err)
			continue
		}
		sees[m.site.Name] = seen
		pr.addToFilesystem(m.site.Name, sees)
	}
}

// foldersOf lists the folders that must be seen from another site for the two to count as sharing their files.
func (pr *prober) foldersOf(s *platform.Site) []string {
	if s.IsDevice() {
		return []string{proc.Quote(pr.Folder)}
	}
	var dir string
	if s.Reach.Slurm != nil {
		dir = s.Reach.Slurm.Dir
	}
	if s.Reach.SSH != nil {
		dir = cmp.Or(dir, s.Reach.SSH.Dir)
	}
	const home = `"$HOME"`
	if path.IsAbs(dir) {
		return []string{proc.Quote(dir), home}
	}
	inHome := strings.TrimPrefix(cmp.Or(dir, ".cache/tierwise")+"/", "~/")
	return []string{home + "/" + proc.Quote(inHome), home}
}

// writeMarkers fails if the first folder cannot be written. A home that cannot is passed over.
func (pr *prober) writeMarkers(ctx context.Context, m *markers) error {
	var script strings.Builder
	for i, folder := range m.folders {
		fmt.Fprintf(&script, `(cd %s && echo %s >%s && printf '%%s\n' "$PWD")`, folder, m.content, m.name)
		if i == 0 {
			script.WriteString(" || exit\n")
		} else {
			script.WriteString(" 2>/dev/null || true\n")
		}
	}
	result, _, err := pr.run(ctx, m.site, worker.Job{Script: script.String()})
	if err != nil {
		return err
	}
	for line := range strings.Lines(result.Tail) {
		if path.IsAbs(line) {
			m.paths = append(m.paths, path.Join(strings.TrimSuffix(line, "\n"), m.name))
		}
	}
	if m.paths == nil {
		return fmt.Errorf("a trial task printed %.200q, which is not a folder", result.Tail)
	}
	return nil
}

// lookForMarkers names the sites whose markers can all be read, under the same paths, from the given one.
func (pr *prober) lookForMarkers(ctx context.Context, from *platform.Site, all []*markers) (seen []string, err error) {
	var script strings.Builder
	for i, m := range all {
		for _, file := range m.paths {
			fmt.Fprintf(&script, `[ "$(cat %s 2>/dev/null)" = %s ] && `, proc.Quote(file), m.content)
		}
		fmt.Fprintf(&script, "printf '%d '\n", i)
	}
	result, _, err := pr.run(ctx, from, worker.Job{Script: script.String() + "true"})
	if err != nil {
		return nil, err
	}
	numbers := strings.Fields(result.Tail)
	for i, m := range all {
		if slices.Contains(numbers, fmt.Sprint(i)) {
			seen = append(seen, m.site.Name)
		}
	}
	return seen, nil
}

// removeMarkers also runs after an interrupt, since the files are in the user's own folders.
func (pr *prober) removeMarkers(ctx context.Context, m *markers) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Minute)
	defer cancel()
	script := "rm -f"
	for _, folder := range m.folders {
		script += " " + folder + "/" + m.name
	}
	if _, _, err := pr.run(ctx, m.site, worker.Job{Script: script}); err != nil {
		pr.Progress(fmt.Sprintf("files named %s may be left on %s: %v", m.name, m.site.Name, err))
	}
}

// addToFilesystem puts a site with the first group whose sites all see its files, and whose files it all sees.
func (f *Findings) addToFilesystem(site string, sees map[string][]string) {
	isApart := func(other string) bool {
		return !slices.Contains(sees[site], other) || !slices.Contains(sees[other], site)
	}
	for i, group := range f.Filesystems {
		if !slices.ContainsFunc(group, isApart) {
			f.Filesystems[i] = append(group, site)
			return
		}
	}
	f.Filesystems = append(f.Filesystems, []string{site})
}

// withoutLabels returns a copy of a platform in which no sites share files, so that every trial file really moves.
func withoutLabels(p *platform.Platform) *platform.Platform {
	apart := *p
	apart.Sites = slices.Clone(p.Sites)
	for i := range apart.Sites {
		apart.Sites[i].Filesystem = ""
	}
	return &apart
}
