package page

import (
	"slices"

	"github.com/tierwise/tierwise/internal/run/engine/outcome"
	"github.com/tierwise/tierwise/internal/run/timeline"
	"github.com/tierwise/tierwise/workflow"
)

// Work is what the parts of a plan's or a run's page share. They know a task or a file by its row here.
type Work struct {
	Tasks Grid `json:"tasks"`
	Files Grid `json:"files"`
	// Parents and Reads are for each task, and Makers for each file.
	Parents [][]int32 `json:"parents"`
	Reads   [][]int32 `json:"reads"`
	Makers  []int32   `json:"makers"`
	// Groups names the sites and pools that are used. Each has the colour of its index.
	Groups []string `json:"groups"`
}

// Listing names a grid of the Work.
type Listing string

// The listings.
const (
	ListsTasks Listing = "tasks"
	ListsFiles Listing = "files"
)

// subject is a record, with an index for each of its tasks, files and groups of sites.
type subject struct {
	*timeline.Record
	units     Units
	tasks     []timeline.FlowTask
	files     []timeline.FlowFile
	taskIndex map[string]int
	fileIndex map[string]int
	groups    []string
	fates     map[string]timeline.Fate
	planned   map[string]*timeline.Task
	happened  map[string]*timeline.Task
	// arrivals has each file with the sites that a run has brought it to.
	arrivals map[arrival]bool
	// onlyPlanned has the files that a run's first plan was to move, and of which nothing else is known.
	onlyPlanned map[string]bool
}

type arrival struct{ file, site string }

func newSubject(r *timeline.Record) *subject {
	s := &subject{Record: r, fates: r.Fates(), planned: r.Planned.DecisiveRows()}
	if s.hasLineage() {
		s.tasks = slices.Clip(r.Flow.Tasks)
		s.files = slices.Clip(r.Flow.Files)
	}
	s.taskIndex = make(map[string]int, len(s.tasks))
	for i, t := range s.tasks {
		s.taskIndex[t.ID] = i
	}
	s.fileIndex = make(map[string]int, len(s.files))
	for i, f := range s.files {
		s.fileIndex[f.Name] = i
	}
	if r.Actual != nil {
		s.happened = r.Actual.DecisiveRows()
		s.arrivals = arrivalsOf(r.Actual)
		s.include(r.Actual)
	}
	known := len(s.files)
	s.include(r.Planned)
	s.onlyPlanned = map[string]bool{}
	for _, f := range s.files[known:] {
		s.onlyPlanned[f.Name] = true
	}
	s.units = unitsFor(each(s.figureRows(), func(row figureRow) figures { return row.figures })...)
	return s
}

func arrivalsOf(t *timeline.Timeline) map[arrival]bool {
	arrivals := make(map[arrival]bool, len(t.Hops))
	for _, hop := range t.Hops {
		arrivals[arrival{hop.File, t.Sites[hop.Site].Name}] = true
	}
	return arrivals
}

// include indexes what a timeline has and the flow lacks. A record of the first release has no flow, and a checkpoint
// may take tasks out of the first plan.
func (s *subject) include(t *timeline.Timeline) {
	for _, task := range t.Tasks {
		if _, known := s.taskIndex[task.ID]; !known {
			s.taskIndex[task.ID] = len(s.tasks)
			s.tasks = append(s.tasks, timeline.FlowTask{ID: task.ID, Kind: task.Kind})
		}
	}
	for _, hop := range t.Hops {
		if _, known := s.fileIndex[hop.File]; !known {
			s.fileIndex[hop.File] = len(s.files)
			s.files = append(s.files, timeline.FlowFile{Name: hop.File, Bytes: hop.Bytes, Maker: workflow.None})
		}
	}
	for _, site := range t.Sites {
		if site.Lanes+site.HopLanes > 0 && !slices.Contains(s.groups, site.PoolOrName()) {
			s.groups = append(s.groups, site.PoolOrName())
		}
	}
}

// colourOf is -1 for a site that has neither tasks nor files that arrive.
func (s *subject) colourOf(site timeline.Site) int { return slices.Index(s.groups, site.PoolOrName()) }

// whole is the timeline that has the hops and the costs: the run's if that has recorded its end, and else the plan's.
func (s *subject) whole() *timeline.Timeline {
	if s.hasEnded() {
		return s.Actual
	}
	return s.Planned
}

// hasLineage is false for a record of the first release.
func (s *subject) hasLineage() bool { return s.Flow != nil }

func (s *subject) hasEnded() bool { return s.Actual != nil && !s.Partial }

func (s *subject) isDone() bool { return s.Status == string(outcome.StatusDone) }

// isInFlow is false for a task that only a timeline has.
func (s *subject) isInFlow(id string) bool {
	return s.hasLineage() && s.taskIndex[id] < len(s.Flow.Tasks)
}

func (s *subject) work(tasks []*taskRow) *Work {
	orEmpty := func(list []int32) []int32 { return append([]int32{}, list...) }
	return &Work{
		Tasks:   s.taskGrid(tasks),
		Files:   s.fileGrid(),
		Parents: each(s.tasks, func(t timeline.FlowTask) []int32 { return orEmpty(t.Parents) }),
		Reads:   each(s.tasks, func(t timeline.FlowTask) []int32 { return orEmpty(t.Reads) }),
		Makers:  each(s.files, func(f timeline.FlowFile) int32 { return f.Maker }),
		Groups:  append([]string{}, s.groups...),
	}
}
