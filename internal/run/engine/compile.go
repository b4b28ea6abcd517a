package engine

import (
	"fmt"
	"math"

	"github.com/tierwise/tierwise/internal/run/ledger"
	"github.com/tierwise/tierwise/schedule"
	"github.com/tierwise/tierwise/workflow"
)

// diskWidth is how many files are imported, and how many published, at once.
const diskWidth = 4

// stage is one plan as steps. Its times count from the start of the run.
type stage struct {
	begins, ends float64
	// cost is the plan's.
	cost float64
	// work lists, for each VM with a stop command, the steps that keep it on.
	work map[string][]*step
	// left counts the steps that have not succeeded.
	left   int
	steps  []*step
	tasks  []*step // by the graph's task index; nil for one with nothing to do
	sites  map[string]*siteQueue
	queues []queue
	// publishes is the one queue that goes on after a failure.
	publishes *pool
	// covered marks where each file is, or some step brings it.
	covered map[fileAt]bool
	// spared marks the outputs of tasks that proved up to date. They are wherever they were before.
	spared map[*ledger.File]bool
	// owed is the price of the hops that have not started.
	owed float64
	// slip is the most seconds by which a task has ended after its planned time, or before it.
	// refuted means that one has shown an unmeasured estimate to be wrong.
	slip    float64
	refuted bool
}

type fileAt struct {
	file  *ledger.File
	place string
}

// compiler turns a plan into steps. Hops are added as tasks need them, so a plan may be for more
// work than is left, or expect files elsewhere than they are.
type compiler struct {
	*Run
	*stage

	up    map[string]*fact
	at    map[fileAt]*fact
	ended []fact
	// gates and published are facts about listings.
	gates     map[string]*fact
	published map[*ledger.File]*fact
	// inbound is the plan's first hop of a file to a place.
	inbound         map[fileAt]*schedule.Transfer
	lanes           map[channel]*lane
	starts, imports *pool
}

// compile makes the stage for a plan that starts at offset. It takes over the steps of running jobs.
func (r *Run) compile(plan *schedule.Plan, offset float64, running []*step) (*stage, error) {
	tasks := len(r.ledger.Tasks)
	c := &compiler{
		Run: r, up: map[string]*fact{}, at: map[fileAt]*fact{}, ended: make([]fact, tasks),
		gates: map[string]*fact{}, published: map[*ledger.File]*fact{},
		inbound: map[fileAt]*schedule.Transfer{}, lanes: map[channel]*lane{},
		starts: &pool{width: math.MaxInt}, imports: &pool{width: diskWidth},
		stage: &stage{
			begins: offset, ends: offset + plan.Time, tasks: make([]*step, tasks), sites: map[string]*siteQueue{},
			cost: plan.Cost, work: map[string][]*step{},
			publishes: &pool{width: diskWidth}, covered: map[fileAt]bool{}, spared: map[*ledger.File]bool{},
		},
	}
	c.queues = []queue{c.starts, c.imports, c.publishes}
	for i := range plan.Transfers {
		hop := &plan.Transfers[i]
		file, _ := r.graph.File(hop.File)
		if key := (fileAt{r.ledger.Files[file], hop.To}); c.inbound[key] == nil || hop.Finish < c.inbound[key].Finish {
			c.inbound[key] = hop
		}
	}
	order := c.placeTasks(plan, running)
	for _, s := range order {
		if err := c.feed(s); err != nil {
			return nil, err
		}
	}
	c.addPublishing()
	c.addListings()
	c.listWork()

	c.rankSteps()
	if c.adapts() {
		c.sendScouts()
	}
	for _, s := range c.steps {
		s.queue.expect(s)
	}
	for _, l := range c.lanes {
		l.fitToPlan()
	}
	return c.stage, nil
}

func (c *compiler) add(s *step) *step {
	s.stage, c.steps, c.left = c.stage, append(c.steps, s), c.left+1
	return s
}

func (c *compiler) siteQueue(name string) *siteQueue {
	if c.sites[name] == nil {
		c.sites[name] = newSiteQueue(c.platform.Site(name))
		c.queues = append(c.queues, c.sites[name])
	}
	return c.sites[name]
}

func (c *compiler) siteUp(site string) *fact {
	if c.up[site] == nil {
		c.up[site] = &fact{}
		c.add(&step{kind: startSite, planned: beforePlan, queue: c.starts, site: site, gives: []*fact{c.up[site]}})
	}
	return c.up[site]
}

// placeTasks gives a step to each task that is left, and returns those that have yet to start.
func (c *compiler) placeTasks(plan *schedule.Plan, running []*step) (waiting []*step) {
	carried := map[int32]*step{}
	for _, s := range running {
		s.stage, s.queue = nil, c.siteQueue(s.site)
		c.siteQueue(s.site).occupy(s)
		if s.kind == runTask {
			carried[s.task] = s
		}
	}
	for i := range c.ledger.Tasks {
		task := int32(i)
		a := c.ledger.Tasks[i].Active
		if a == nil {
			continue
		}
		s := carried[task]
		if s == nil {
			s = &step{kind: runTask, task: task, site: a.Site, cores: a.Cores, earlier: a, state: active}
			s.need = load{a.Cores, c.taskOf(s).Memory}
			c.siteQueue(s.site).occupy(s)
		}
		from := max(c.begins, s.actual.start) // it may have started while the plan was being made
		s.planned = span{from, from}
		c.addTask(s)
	}
	for _, row := range plan.Tasks {
		task, _ := c.graph.Task(row.ID)
		planned := span{c.begins + row.Start, c.begins + row.Finish}
		if s := c.tasks[task]; s != nil {
			s.planned.finish += planned.length()
			if row.Site == s.site {
				c.siteQueue(s.site).reserve(row, c.taskOf(s))
			}
		} else if c.ledger.Tasks[task].Left() {
			s := c.addTask(&step{kind: runTask, task: task, site: row.Site, cores: row.Cores, planned: planned})
			s.need = c.siteQueue(s.site).reserve(row, c.taskOf(s))
			waiting = append(waiting, s)
		}
	}
	return waiting
}

func (c *compiler) addTask(s *step) *step {
	s.queue, s.gives, c.tasks[s.task] = c.siteQueue(s.site), []*fact{&c.ended[s.task]}, s
	for _, output := range c.graph.Outputs(s.task) {
		c.delivers(s, c.ledger.Files[output], c.placeOf(s.site))
	}
	return c.add(s)
}

// feed has a task wait for its site, its parents and its files.
func (c *compiler) feed(s *step) error {
	place := c.placeOf(s.site)
	s.await(c.siteUp(s.site))
	s.await(c.siteUp(place))
	for _, parent := range c.graph.Parents(s.task) {
		if c.tasks[parent] != nil {
			s.await(&c.ended[parent])
		}
	}
	for _, listing := range c.taskOf(s).ListedBy {
		s.await(c.gate(listing))
	}
	for _, f := range c.ledger.Reads(s.task) {
		// Plans leave tools out, so those go first.
		when := beforePlan
		if f.Producer() != workflow.None && c.tasks[f.Producer()] != nil {
			when = span{s.planned.start, s.planned.start}
		}
		if c.isPrivateTool(f) && place != s.site {
			return c.graph.Workflow.Fault(c.taskOf(s), fmt.Sprintf("tools: %q is private, so it cannot reach %q through the store; keep this task off functions with where", f.Name, s.site))
		}
		s.await(c.bring(f, place, when))
	}
	return nil
}

// addPublishing gives real names to the wanted files and to all that the device makes. A wanted
// file that the plan leaves elsewhere comes behind all planned hops.
func (c *compiler) addPublishing() {
	l := c.ledger
	for _, f := range l.Files {
		task := f.Producer()
		if task == workflow.None {
			continue
		}
		if maker := c.tasks[task]; maker != nil {
			if !l.Wanted(f) && maker.site != l.Device {
				continue
			}
		} else if !c.overdue(f) {
			continue
		}
		when, isListing := c.listedAt(f)
		arrival := c.bring(f, l.Device, when)
		s := c.add(&step{kind: publishFile, planned: when, queue: c.publishes, site: l.Device, file: f})
		s.await(arrival)
		if isListing {
			c.published[f] = &fact{}
			s.gives = []*fact{c.published[f]}
		}
	}
}

// overdue reports whether a file that was made earlier should lie at its name, and does not.
func (c *compiler) overdue(f *ledger.File) bool {
	l := c.ledger
	if f.Content == nil || f.Published() {
		return false
	}
	return l.Wanted(f) || l.Tasks[f.Producer()].Result.Site == l.Device && l.Holds(f, l.Device) && (f.Seen.Hash == "" || f.Seen.Written)
}
