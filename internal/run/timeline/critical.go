package timeline

import (
	"cmp"
	"slices"
	"sort"

	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/workflow"
)

// An item is a task or a hop; the other is nil.
type item struct {
	task *Task
	hop  *Hop
}

func (i item) bar() *Bar {
	if i.task != nil {
		return &i.task.Bar
	}
	return &i.hop.Bar
}

type arrival struct {
	file string
	site int
}

// tracer finds what an item waited for.
type tracer struct {
	*builder
	arrivals map[arrival]*Hop
	// tasks and lines hold each site's tasks, and the hops that touch it, by finish.
	tasks, lines [][]item
}

// markCritical walks back from the last thing to end, each time to whatever ended last of all that
// it waited for: a parent, a file, or the cores or the line that it needed.
func (b *builder) markCritical() {
	tr := tracer{builder: b, arrivals: map[arrival]*Hop{}}
	tr.tasks = make([][]item, len(b.Sites))
	tr.lines = make([][]item, len(b.Sites))
	var last item
	add := func(list *[]item, it item) {
		*list = append(*list, it)
		if last == (item{}) || it.bar().Finish >= last.bar().Finish {
			last = it
		}
	}
	for i := range b.Tasks {
		add(&tr.tasks[b.Tasks[i].Site], item{task: &b.Tasks[i]})
	}
	for i := range slices.Backward(b.Timeline.Hops) {
		hop := &b.Timeline.Hops[i]
		tr.arrivals[arrival{hop.File, hop.Site}] = hop
		add(&tr.lines[hop.Site], item{hop: hop})
		add(&tr.lines[hop.From], item{hop: hop})
	}
	for _, list := range slices.Concat(tr.tasks, tr.lines) {
		slices.SortStableFunc(list, func(a, b item) int { return cmp.Compare(a.bar().Finish, b.bar().Finish) })
	}
	for at := last; at != (item{}); at = tr.cause(at) {
		at.bar().Critical = true
	}
}

// cause is what an item waited for last, or the zero item.
func (tr *tracer) cause(of item) (latest item) {
	g := tr.Source.Graph
	start := of.bar().Start
	offer := func(it item) {
		bar := it.bar()
		endedInTime := bar.Finish <= start+slack
		isLatest := latest == item{} || bar.Finish > latest.bar().Finish+slack
		if !bar.Critical && endedInTime && isLatest {
			latest = it
		}
	}
	parent := func(task int32) {
		if task == workflow.None {
			return
		}
		if row := tr.decisive[g.Workflow.Tasks[task].ID]; row != nil {
			offer(item{task: row})
		}
	}
	file := func(name string, site int) {
		if hop := tr.arrivals[arrival{name, site}]; hop != nil {
			offer(item{hop: hop})
		}
	}
	before := func(list []item) {
		if i := sort.Search(len(list), func(i int) bool { return list[i].bar().Finish > start+slack }); i > 0 {
			offer(list[i-1])
		}
	}
	if hop := of.hop; hop != nil {
		index, _ := g.File(hop.File)
		file(hop.File, hop.From)
		parent(g.Files[index].Producer)
		before(tr.lines[hop.From])
		before(tr.lines[hop.Site])
		return latest
	}
	task, _ := g.Task(of.task.ID)
	place := of.task.Site
	if sites := tr.Platform.Sites; !sites[place].KeepsFiles() {
		place = slices.IndexFunc(sites, func(s platform.Site) bool { return s.IsStore() })
	}
	for _, input := range g.Inputs(task) {
		file(g.Files[input].Name, place)
	}
	for _, p := range g.Parents(task) {
		parent(p)
	}
	before(tr.tasks[of.task.Site])
	return latest
}
