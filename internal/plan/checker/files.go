package checker

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// copyOf is a file at a site from some time on.
type copyOf struct {
	site *platform.Site
	from float64
}

// since returns the earliest time at which one of the copies is seen from a site, or +Inf.
func since(copies []copyOf, site *platform.Site) float64 {
	earliest := math.Inf(1)
	for _, c := range copies {
		if c.site == site || c.site.SharesFiles(site) {
			earliest = min(earliest, c.from)
		}
	}
	return earliest
}

func (r *rules) firstCopies(copies []copyOf, f *workflow.Node, rows []*schedule.Placement) []copyOf {
	switch {
	case f.Producer != workflow.None:
		row := rows[f.Producer]
		return append(copies, copyOf{r.filesOf(r.sites[row.Site]), row.Finish})
	case f.At != nil:
		for _, name := range f.At {
			if s := r.sites[name]; s != nil {
				copies = append(copies, copyOf{site: s})
			}
		}
	case r.device != nil:
		return append(copies, copyOf{site: r.device})
	default:
		for _, s := range r.sites {
			copies = append(copies, copyOf{site: s})
		}
	}
	return copies
}

func hopError(h *schedule.Transfer, cause error) error {
	return fmt.Errorf("transfer of %q from %s to %s: %w", h.File, h.From, h.To, cause)
}

func (r *rules) checkFiles(rows []*schedule.Placement, hops []schedule.Transfer) error {
	hopsOf := make([][]*schedule.Transfer, len(r.graph.Files))
	paces := channels{byEnds: map[[2]*platform.Site]*load{}}
	for i := range hops {
		h := &hops[i]
		file, known := r.graph.File(h.File)
		if !known {
			return hopError(h, errors.New("no task reads or writes that file"))
		}
		if err := r.checkHop(h, &r.graph.Files[file], &paces); err != nil {
			return hopError(h, err)
		}
		hopsOf[file] = append(hopsOf[file], h)
	}
	for _, channel := range paces.all {
		if err := channel.check(); err != nil {
			return err
		}
	}
	var copies []copyOf
	for i := range r.graph.Files {
		f := &r.graph.Files[i]
		var err error
		copies, err = r.spread(r.firstCopies(copies[:0], f, rows), hopsOf[i])
		if err != nil {
			return err
		}
		for _, reader := range r.graph.Readers(int32(i)) {
			row := rows[reader]
			place := r.filesOf(r.sites[row.Site])
			if !notAfter(since(copies, place), row.Start) {
				return fmt.Errorf("task %q on %s: it starts at %g s, and %q is not at %s by then",
					row.ID, row.Site, row.Start, f.Name, place.Name)
			}
		}
		if err := r.checkDelivered(f, copies); err != nil {
			return err
		}
	}
	return nil
}

// checkDelivered holds a result to ending on the site that it is delivered to, or else on the device.
func (r *rules) checkDelivered(f *workflow.Node, copies []copyOf) error {
	target := r.device
	if f.Deliver != "" {
		target = r.sites[f.Deliver]
	}
	switch {
	case !f.Result || target == nil && f.Deliver == "":
		return nil
	case target == nil || !target.KeepsFiles():
		return fmt.Errorf("the result %q is to end on %q, which is not a device, vm or store", f.Name, f.Deliver)
	case math.IsInf(since(copies, target), 1):
		return fmt.Errorf("the result %q is never brought to %s", f.Name, target.Name)
	}
	return nil
}

// spread adds the copies that a file's hops make. The hops may be listed in any order.
func (r *rules) spread(copies []copyOf, hops []*schedule.Transfer) ([]copyOf, error) {
	for len(hops) > 0 {
		left := len(hops)
		hops = slices.DeleteFunc(hops, func(h *schedule.Transfer) bool {
			if !notAfter(since(copies, r.sites[h.From]), h.Start) {
				return false
			}
			copies = append(copies, copyOf{r.sites[h.To], h.Finish})
			return true
		})
		if len(hops) == left {
			return nil, hopError(hops[0], fmt.Errorf("it starts at %g s, and the file is not there by then",
				hops[0].Start))
		}
	}
	return copies, nil
}

func (r *rules) checkHop(h *schedule.Transfer, f *workflow.Node, paces *channels) error {
	from, to := r.sites[h.From], r.sites[h.To]
	if from == nil || to == nil {
		return errors.New("the platform has no such site")
	}
	l := r.line(from, to)
	least := l.latency + f.Size/l.rate
	switch {
	case from == to || !from.KeepsFiles() || !to.KeepsFiles():
		return errors.New("a hop joins two of device, VM and store")
	case from.MovesFiles() && to.MovesFiles() && !l.ownLink && (!from.Direct || !to.Direct):
		return errors.New("two VMs exchange files only when both are direct or they have a link")
	case f.Private && !to.KeepsPrivate():
		return errors.New("a private file must stay out of the store")
	case !notAfter(max(from.Boot, to.Boot), h.Start):
		return fmt.Errorf("it starts at %g s, before both sites are up", h.Start)
	case !notAfter(h.Start+least, h.Finish):
		return fmt.Errorf("it is given %g s and takes at least %g s", h.Finish-h.Start, least)
	}
	flowStart := h.Start + l.latency
	if r.platform.Network == platform.Ideal || h.Finish <= flowStart {
		return nil
	}
	pace := min(l.rate, f.Size/(h.Finish-flowStart))
	if l.ownLink {
		paces.of(from, to, l.rate).add(flowStart, h.Finish, pace)
	} else {
		paces.of(from, nil, from.Up).add(flowStart, h.Finish, pace)
		paces.of(nil, to, to.Down).add(flowStart, h.Finish, pace)
	}
	return nil
}

// channels holds the load on each link, and on each site's bandwidth out (no target) and in (no source).
type channels struct {
	byEnds map[[2]*platform.Site]*load
	all    []*load
}

func (c *channels) of(from, to *platform.Site, capacity float64) *load {
	ends := [2]*platform.Site{from, to}
	if l := c.byEnds[ends]; l != nil {
		return l
	}
	l := &load{name: "the bandwidth", capacity: capacity}
	if from != nil {
		l.name += " from " + from.Name
	}
	if to != nil {
		l.name += " to " + to.Name
	}
	c.byEnds[ends] = l
	c.all = append(c.all, l)
	return l
}
