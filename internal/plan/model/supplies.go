package model

import (
	"iter"
	"math"
	"slices"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// Supply is a named resource, of one site or of the platform, that could run out.
type Supply struct {
	Name string
	// Site is None for a resource that all sites draw on.
	Site int32
	// Capacity leaves out a remainder that no task could use.
	Capacity float64

	demand   demand
	timeline int32
}

// demand sums up what the tasks that could draw on a resource ask of it.
type demand struct {
	holders            int
	least, most, total float64
	// perCore is the most that a task holds for each of its cores.
	perCore float64
}

func (d *demand) add(amount, share float64) {
	if d.holders == 0 || amount < d.least {
		d.least = amount
	}
	d.holders++
	d.most = max(d.most, amount)
	d.total += amount
	d.perCore = max(d.perCore, amount/share)
}

// need is a task's amount of a resource, whose name is an index into each site's supplies.
type need struct {
	name   int32
	amount float64
}

// Holdings yields the index of each supply that a task draws on when it runs on a site, with the amount.
func (p *Problem) Holdings(task, site int32) iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		if p.Supplies == nil {
			return
		}
		for _, n := range p.needs[task] {
			supply := p.Sites[site].supplies[n.name]
			if supply != None && !yield(supply, n.amount) {
				return
			}
		}
	}
}

// AtOnce is how many tasks like this one an option's site could run at once.
func (p *Problem) AtOnce(task int32, o *Option) float64 {
	site := &p.Sites[o.Site]
	tasks := site.Cores / o.Share
	if site.CallBased {
		tasks = float64(site.Concurrency)
	}
	for supply, amount := range p.Holdings(task, o.Site) {
		tasks = min(tasks, p.Supplies[supply].Capacity/amount)
	}
	return tasks
}

// Held is how much of a supply a task holds when it runs on a site.
func (p *Problem) Held(task, site, supply int32) float64 {
	for other, amount := range p.Holdings(task, site) {
		if other == supply {
			return amount
		}
	}
	return 0
}

// DrawsOnPlatform reports whether a task holds a supply for which tasks on other sites may have to wait.
func (p *Problem) DrawsOnPlatform(task, site int32) bool {
	for supply := range p.Holdings(task, site) {
		if p.Supplies[supply].Site == None {
			return true
		}
	}
	return false
}

// LimitLanes takes how many tasks a site's cores can run at once, and lowers that for each supply which all its
// tasks need. It also reports whether any tasks of that number fit together, whatever runs elsewhere.
func (p *Problem) LimitLanes(site int32, lanes float64) (_ float64, exact bool) {
	for i := range p.Supplies {
		if s := &p.Supplies[i]; s.Site == site && s.demand.holders == p.tasksFor(site) {
			lanes = min(lanes, s.width())
		}
	}
	couldRunOut := func(s Supply) bool {
		return s.Site == None || s.Site == site && lanes*s.demand.most > s.Capacity*(1+1e-9)
	}
	return lanes, !slices.ContainsFunc(p.Supplies, couldRunOut)
}

// tasksFor counts the tasks that are eligible for a site.
func (p *Problem) tasksFor(site int32) (count int) {
	for task := range int32(p.Tasks()) {
		if p.eligibility.Check(task, site) == Accepted {
			count++
		}
	}
	return count
}

// width is the most tasks that could hold the supply at once.
func (s *Supply) width() float64 { return math.Floor(s.Capacity / s.demand.least * (1 + 1e-9)) }

// compileSupplies fills in Supplies. They stay nil if nothing could run out, and the evaluator then does no more
// than for a workflow with no resources.
func (c *compiler) compileSupplies() {
	names := c.compileNeeds()
	for site := range c.Sites {
		c.Sites[site].supplies = slices.Repeat([]int32{None}, len(names))
	}
	overall, bySite := c.sumDemands(len(names))
	for i, name := range names {
		shared := c.addSupply(Supply{Name: name, Site: None, Capacity: c.Platform.Offers(name), demand: overall[i]})
		for site := range int32(len(c.Sites)) {
			s := &c.Sites[site]
			s.supplies[i] = shared
			own := Supply{Name: name, Site: site, Capacity: s.Offers(name), demand: bySite[i][site]}
			// A call has its instance's resources to itself.
			if !s.CallBased && own.Capacity > 0 && own.demand.perCore*s.Cores > own.Capacity {
				s.supplies[i] = c.addSupply(own)
			}
		}
	}
}

// compileNeeds fills in needs, and returns the names that they index.
func (c *compiler) compileNeeds() (names []string) {
	index := map[string]int32{}
	for task := range int32(c.Tasks()) {
		for _, r := range c.Task(task).Resources {
			if r.Amount == 0 {
				continue
			}
			if c.needs == nil {
				c.needs = make([][]need, c.Tasks())
			}
			if _, seen := index[r.Name]; !seen {
				index[r.Name] = int32(len(names))
				names = append(names, r.Name)
			}
			c.needs[task] = append(c.needs[task], need{index[r.Name], r.Amount})
		}
	}
	return names
}

// sumDemands gives the demand for each name, from all tasks and from those that each site could run.
func (c *compiler) sumDemands(names int) (overall []demand, bySite [][]demand) {
	overall = make([]demand, names)
	for range names {
		bySite = append(bySite, make([]demand, len(c.Sites)))
	}
	for task, needs := range c.needs {
		options := c.OptionsOf(int32(task))
		for _, n := range needs {
			overall[n.name].add(n.amount, 1)
			for i, o := range options {
				isSmallestShare := i == 0 || options[i-1].Site != o.Site
				if isSmallestShare {
					bySite[n.name][o.Site].add(n.amount, o.Share)
				}
			}
		}
	}
	return overall, bySite
}

// addSupply returns the index of a new supply, or None if it is not on offer or is enough for all tasks at once.
func (c *compiler) addSupply(s Supply) int32 {
	if s.Capacity == 0 || s.demand.total <= s.Capacity {
		return None
	}
	if s.demand.least == s.demand.most {
		s.Capacity = s.width() * s.demand.least
	}
	s.timeline = c.addCapacity(s.Capacity)
	c.Supplies = append(c.Supplies, s)
	return int32(len(c.Supplies) - 1)
}

// shortResource returns a resource of which a task asks more than a site can give it, or nil.
func (p *Problem) shortResource(t *workflow.Task, s *platform.Site) *workflow.Resource {
	for i := range t.Resources {
		// Only one of the two offers a name.
		if r := &t.Resources[i]; r.Amount > max(s.Offers(r.Name), p.Platform.Offers(r.Name)) {
			return r
		}
	}
	return nil
}
