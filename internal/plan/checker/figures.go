package checker

import (
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

const hour = 3600

// measure prices a timeline. rows is indexed by task and may have holes; retried holds the attempts
// that came before those.
func (r *rules) measure(rows, retried []*schedule.Placement, hops []schedule.Transfer) schedule.Figures {
	var f schedule.Figures
	var deviceCoreSeconds, deviceLinkSeconds float64
	firstUse := map[*platform.Site]float64{}
	lastUse := map[*platform.Site]float64{}
	use := func(s *platform.Site, from, until float64) {
		if first, used := firstUse[s]; !used || from < first {
			firstUse[s] = from
		}
		lastUse[s] = max(lastUse[s], until)
		f.Time = max(f.Time, until)
	}
	for task, row := range slices.Concat(rows, retried) {
		if row == nil {
			continue
		}
		if task >= len(rows) {
			index, _ := r.graph.Task(row.ID)
			task = int(index)
		}
		s := r.sites[row.Site]
		use(s, row.Start, row.Finish)
		f.Cost += r.taskCost(&r.tasks[task], s, row)
		if r.device != nil && r.perTask() {
			f.Energy += r.taskEnergy(int32(task), row, rows)
		} else if s == r.device {
			deviceCoreSeconds += row.Cores * (row.Finish - row.Start)
		}
	}
	for _, h := range hops {
		from, to := r.sites[h.From], r.sites[h.To]
		file, known := r.graph.File(h.File)
		if from == nil || to == nil || !known {
			continue
		}
		use(from, h.Start, h.Finish)
		use(to, h.Start, h.Finish)
		size := r.graph.Files[file].Size
		f.Cost += hopCost(from, to, size)
		if from == r.device || to == r.device {
			deviceLinkSeconds += size / r.line(from, to).rate
		}
	}
	if r.perTask() {
		return f
	}
	for i := range r.platform.Sites {
		s := &r.platform.Sites[i]
		if first, used := firstUse[s]; used {
			f.Cost += rent(s, first, lastUse[s])
		}
	}
	if r.device != nil {
		watts := r.device.Power
		f.Energy = watts.Idle*f.Time + (watts.Transfer-watts.Idle)*deviceLinkSeconds
		if deviceCoreSeconds > 0 {
			f.Energy += (watts.Busy - watts.Idle) * deviceCoreSeconds / r.device.Cores
		}
	}
	return f
}

// rent is the price of a VM whose tasks and hops lie between two times.
func rent(s *platform.Site, first, last float64) float64 {
	turnedOn := 0.0
	if s.StartsOnDemand() {
		turnedOn = max(0, first-s.Boot)
	}
	return s.Price.PerHour * max(last-turnedOn, s.Price.Minimum) / hour
}

func hopCost(from, to *platform.Site, bytes float64) float64 {
	if from.Zone == to.Zone {
		return 0
	}
	return from.Price.PerGBOut * bytes / platform.GB
}

// HopCost is the price of one hop, rent aside.
func HopCost(p *platform.Platform, from, to string, bytes float64) float64 {
	return hopCost(p.Site(from), p.Site(to), bytes)
}

// TaskCost is the price of one attempt, apart from any rent by the wall clock.
func TaskCost(p *platform.Platform, t *workflow.Task, row schedule.Placement) float64 {
	return (&rules{platform: p}).taskCost(t, p.Site(row.Site), &row)
}

func callPrice(s *platform.Site, memory, seconds float64) float64 {
	if s.Price.PerGBSecond == 0 { // the memory may be unlimited
		return s.Price.PerCall
	}
	return s.Price.PerCall + s.Price.PerGBSecond*memory/platform.GB*seconds
}

func (r *rules) taskCost(t *workflow.Task, s *platform.Site, row *schedule.Placement) float64 {
	length := row.Finish - row.Start
	switch {
	case s.RunsCalls() && r.perTask():
		return callPrice(s, t.Memory, computing(t, s, row.Cores))
	case s.RunsCalls():
		return callPrice(s, s.Memory, length)
	case r.perTask():
		return (s.Price.PerHour + s.Price.PerCoreHour*row.Cores) * length / hour
	}
	return s.Price.PerCoreHour * row.Cores * length / hour
}

// taskEnergy is one task's joules under per-task accounting.
func (r *rules) taskEnergy(task int32, row *schedule.Placement, rows []*schedule.Placement) float64 {
	watts := r.device.Power
	s := r.sites[row.Site]
	seconds := computing(&r.tasks[task], s, row.Cores)
	if s == r.device {
		return watts.Busy * seconds
	}
	var sent, fetched float64
	for _, file := range r.graph.Inputs(task) {
		f := &r.graph.Files[file]
		madeOn := r.device
		if f.Producer != workflow.None && rows[f.Producer] != nil {
			madeOn = r.sites[rows[f.Producer].Site]
		}
		if madeOn == s && s.KeepsFiles() {
			continue
		}
		sent += f.Size
		if madeOn != r.device {
			fetched += f.Size
		}
	}
	return watts.Transfer*sent/r.device.Up + watts.Idle*(fetched/r.device.Down+seconds)
}

func (r *rules) homeSite() *platform.Site {
	if r.device != nil && r.device.Works() {
		return r.device
	}
	var first *platform.Site
	for _, s := range r.sites {
		if s.Works() && (first == nil || s.Name < first.Name) {
			first = s
		}
	}
	return first
}

func (r *rules) reference() schedule.Figures {
	home := r.homeSite()
	if home == nil { // no site has cores, so no plan is valid
		return schedule.Figures{}
	}
	allCores := home.Cores
	if home.RunsCalls() {
		allCores *= float64(home.Concurrency)
	}
	var longest, coreSeconds, seconds float64
	chain := make([]float64, len(r.tasks))
	for _, task := range r.graph.Order {
		t := &r.tasks[task]
		own := computing(t, home, usualShare(t, home))
		chain[task] = own
		for _, parent := range r.graph.Parents(task) {
			chain[task] = max(chain[task], chain[parent]+own)
		}
		longest = max(longest, chain[task])
		coreSeconds += own * usualShare(t, home)
		seconds += own
	}
	ref := schedule.Figures{Time: max(longest, coreSeconds/allCores), Cost: r.referenceCost()}
	if r.device != nil && r.perTask() {
		ref.Energy = r.device.Power.Busy * seconds
	} else if r.device != nil {
		ref.Energy = r.device.Power.Busy * ref.Time
	}
	return ref
}

func (r *rules) referenceCost() float64 {
	var cost, topEgress float64
	for _, s := range r.sites {
		topEgress = max(topEgress, s.Price.PerGBOut)
		if s.Works() {
			cost = max(cost, r.listPrice(s))
		}
	}
	for i, f := range r.graph.Files {
		if f.Result {
			cost += topEgress * f.Size / platform.GB
		}
		if r.device != nil && f.Producer == workflow.None && len(r.graph.Readers(int32(i))) > 0 {
			cost += r.device.Price.PerGBOut * f.Size / platform.GB
		}
	}
	return cost
}

// listPrice is the price of all the computing on one site.
func (r *rules) listPrice(s *platform.Site) (price float64) {
	for i := range r.tasks {
		t := &r.tasks[i]
		share := usualShare(t, s)
		seconds := computing(t, s, share)
		switch {
		case s.RunsCalls():
			price += callPrice(s, s.Memory, seconds)
		case r.perTask():
			price += (s.Price.PerHour + s.Price.PerCoreHour*share) * seconds / hour
		default:
			price += (s.Price.PerHour/s.Cores + s.Price.PerCoreHour) * share * seconds / hour
		}
	}
	return price
}
