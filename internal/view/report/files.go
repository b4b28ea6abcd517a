package report

import (
	"cmp"
	"io"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/platform"
)

var fileStates = map[ledger.FileState]string{
	ledger.Input:       "input",
	ledger.Current:     "up to date",
	ledger.Undelivered: "up to date, but not yet at its name",
	ledger.Removed:     "removed; made again only if a task needs it",
	ledger.Stale:       "out of date",
	ledger.Missing:     "to be made",
}

// Files prints what there is of each file, and how much each site or pool holds.
func Files(out io.Writer, p *platform.Platform, files []ledger.Stock) error {
	rows := [][]string{{"file", "size", "where", "state"}}
	abridger := p.Abridger()
	var sites []string
	held := map[string]int64{}
	for _, f := range files {
		size := units.Bytes(float64(f.Bytes))
		if f.State == ledger.Missing {
			size = "-"
		}
		where := strings.Join(abridger.Abridge(f.Sites), ", ")
		rows = append(rows, []string{f.Name, size, cmp.Or(where, "-"), fileStates[f.State]})
		for _, name := range f.Sites {
			site := abridger.PoolOrName(name)
			if _, listed := held[site]; !listed {
				sites = append(sites, site)
			}
			held[site] += f.Bytes
		}
	}
	var text strings.Builder
	table(&text, rows)
	totals := make([]string, len(sites))
	for i, site := range sites {
		totals[i] = units.Bytes(float64(held[site])) + " on " + plain(site)
	}
	text.WriteString(Count(len(files), "file"))
	if len(totals) > 0 {
		text.WriteString(": " + Series(totals))
	}
	_, err := io.WriteString(out, text.String()+".\n")
	return err
}
