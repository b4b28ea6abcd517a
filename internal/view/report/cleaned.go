package report

import (
	"fmt"
	"io"
	"strconv"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/workspace"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Cleaned prints what a cleaning has removed and kept. Sites that it could not free are left out.
func Cleaned(out io.Writer, p *platform.Platform, done *workspace.Cleaned) {
	if len(done.Sites)+len(done.Unstarted) == 0 && !done.State {
		fmt.Fprintln(out, "Nothing has run here, so there is nothing to clean.")
	}
	abridger := p.Abridger()
	writeFreed(out, abridger, done.Sites)
	if len(done.Unstarted) > 0 {
		fmt.Fprintf(out, "Did not start %s. If files outlast a stop there, free them with --start-vms.\n",
			Series(abridger.Abridge(done.Unstarted)))
	}
	if len(done.Outputs) > 0 {
		fmt.Fprintf(out, "Removed %s.\n", Count(len(done.Outputs), "output"))
	}
	for _, name := range done.Kept {
		fmt.Fprintf(out, "Kept %q, which has been changed.\n", name)
	}
	if len(done.Inputs) > 0 {
		fmt.Fprintf(out, "Kept %s, which a workflow reads as input.\n", someOf(done.Inputs))
	}
	if len(done.Protected) > 0 {
		fmt.Fprintf(out, "Kept %s, which the Snakefile protects.\n", someOf(done.Protected))
	}
	if len(done.Spared) > 0 {
		const text = "Kept the only copy of %s, which is not at its name. Run again to write it there, " +
			"or add --outputs to give it up.\n"
		fmt.Fprintf(out, text, someOf(done.Spared))
	}
	if len(done.Remake) > 0 && !done.State {
		fmt.Fprintf(out, "A run will have to make %s again, where it needs them.\n", someOf(done.Remake))
	}
	if done.State {
		fmt.Fprintf(out, "Removed %s.\n", workflow.ReservedFolder)
	}
}

// writeFreed gives a line to each site or pool.
func writeFreed(out io.Writer, abridger platform.Abridger, sites []workspace.Freed) {
	var entries []string
	members := map[string][]string{}
	bytes := map[string]int64{}
	for _, site := range sites {
		if site.Error != "" {
			continue
		}
		entry := abridger.PoolOrName(site.Site)
		if members[entry] == nil {
			entries = append(entries, entry)
		}
		members[entry] = append(members[entry], site.Site)
		bytes[entry] += site.Bytes
	}
	for _, entry := range entries {
		where := Series(abridger.Abridge(members[entry]))
		fmt.Fprintf(out, "Freed %s on %s.\n", units.Bytes(float64(bytes[entry])), where)
	}
}

// someOf names the first of some files, and counts the others.
func someOf(names []string) string {
	if len(names) == 1 {
		return strconv.Quote(names[0])
	}
	return fmt.Sprintf("%q and %s", names[0], Count(len(names)-1, "more file"))
}
