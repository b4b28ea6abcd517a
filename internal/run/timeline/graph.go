package timeline

import (
	"fmt"
	"slices"
)

// mostNodes is how many nodes a picture of the graph can show.
const mostNodes = 150

// Graph is the tasks with their dependencies, folded into groups if they are many.
type Graph struct {
	// FoldedBy is "", "step", "kind" or "depth".
	FoldedBy string   `json:"folded_by,omitempty"`
	Nodes    []Node   `json:"nodes"`
	Edges    [][2]int `json:"edges"`
}

// Node is a task, or a group of them.
type Node struct {
	Label string `json:"label"`
	// Depth is the length of the longest chain that leads to one of its tasks.
	Depth int `json:"depth"`
	// Tasks counts those on each site that have succeeded, or are planned to.
	Tasks      []int   `json:"tasks"`
	Failed     int     `json:"failed,omitempty"`
	Unfinished int     `json:"unfinished,omitempty"`
	Seconds    float64 `json:"seconds"`
	Critical   bool    `json:"critical,omitempty"`
}

// folder groups a flow's tasks. It leaves out those that were up to date.
type folder struct {
	flow  *Flow
	sites int
	fates map[string]Fate
	// rows has the attempt that decided each task.
	rows   map[string]*Task
	depths []int
}

// fold takes the finest grouping of the tasks that a picture can show.
func (f *Flow) fold(t *Timeline, fates map[string]Fate) Graph {
	fo := folder{flow: f, sites: len(t.Sites), fates: fates, rows: t.DecisiveRows(), depths: make([]int, len(f.Tasks))}
	deepest := 0
	for i, task := range f.Tasks {
		for _, parent := range task.Parents {
			if fo.shows(int(parent)) {
				fo.depths[i] = max(fo.depths[i], fo.depths[parent]+1)
			}
		}
		deepest = max(deepest, fo.depths[i])
	}
	band := deepest/mostNodes + 1
	for _, way := range []struct {
		name  string
		label func(task int) string
	}{
		{"", func(task int) string { return f.Tasks[task].ID }},
		{"step", func(task int) string { return f.Tasks[task].Step }},
		{"kind", func(task int) string { return f.Tasks[task].Kind }},
		{"depth", func(task int) string { return fmt.Sprint("depth ", fo.depths[task]/band*band) }},
	} {
		if folded, fits := fo.group(way.label); fits {
			folded.FoldedBy = way.name
			return folded
		}
	}
	return Graph{}
}

func (fo *folder) shows(task int) bool {
	id := fo.flow.Tasks[task].ID
	return fo.rows[id] != nil || fo.fates[id] != 0
}

// group makes a node of the tasks of each label, unless that gives too many.
func (fo *folder) group(label func(task int) string) (folded Graph, fits bool) {
	index := map[string]int{}
	nodeOf := make([]int, len(fo.flow.Tasks))
	joined := map[[2]int]bool{}
	folded = Graph{Nodes: []Node{}, Edges: [][2]int{}}
	for i, task := range fo.flow.Tasks {
		if !fo.shows(i) {
			continue
		}
		name := label(i)
		if _, known := index[name]; !known {
			index[name] = len(folded.Nodes)
			if len(folded.Nodes) == mostNodes {
				return Graph{}, false
			}
			folded.Nodes = append(folded.Nodes, Node{Label: name, Tasks: make([]int, fo.sites)})
		}
		nodeOf[i] = index[name]
		folded.Nodes[nodeOf[i]].add(fo.rows[task.ID], fo.fates[task.ID], fo.depths[i])
		for _, parent := range task.Parents {
			edge := [2]int{nodeOf[parent], nodeOf[i]}
			if fo.shows(int(parent)) && edge[0] != edge[1] && !joined[edge] {
				joined[edge] = true
				folded.Edges = append(folded.Edges, edge)
			}
		}
	}
	closeDepthGaps(folded.Nodes)
	return folded, true
}

// add counts a task. Its row is nil if it never started.
func (n *Node) add(row *Task, fate Fate, depth int) {
	n.Depth = max(n.Depth, depth)
	switch fate {
	case GivenUp:
		n.Failed++
	case LeftUndone:
		n.Unfinished++
	default:
		n.Tasks[row.Site]++
	}
	if row != nil {
		n.Seconds += row.Finish - row.Start
		n.Critical = n.Critical || row.Critical
	}
}

// closeDepthGaps numbers the depths again, without those that no node has.
func closeDepthGaps(nodes []Node) {
	var used []int
	for _, n := range nodes {
		used = append(used, n.Depth)
	}
	slices.Sort(used)
	used = slices.Compact(used)
	for i := range nodes {
		nodes[i].Depth, _ = slices.BinarySearch(used, nodes[i].Depth)
	}
}
