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
	// Tasks counts them on each site.
	Tasks    []int   `json:"tasks"`
	Seconds  float64 `json:"seconds"`
	Critical bool    `json:"critical,omitempty"`
}

// fold takes the finest grouping of the tasks that a picture can show.
func (b *builder) fold() Graph {
	g := b.Source.Graph
	depths := make([]int, len(b.lastRow))
	deepest := 0
	for _, task := range g.Order {
		for _, parent := range g.Parents(task) {
			if b.lastRow[parent] >= 0 {
				depths[task] = max(depths[task], depths[parent]+1)
			}
		}
		deepest = max(deepest, depths[task])
	}
	band := deepest/mostNodes + 1
	for _, way := range []struct {
		name  string
		label func(task int32) string
	}{
		{"", func(task int32) string { return g.Workflow.Tasks[task].ID }},
		{"step", func(task int32) string { return g.Workflow.Tasks[task].StepName() }},
		{"kind", func(task int32) string { return g.Workflow.Tasks[task].KindName() }},
		{"depth", func(task int32) string { return fmt.Sprint("depth ", depths[task]/band*band) }},
	} {
		if folded, fits := b.group(way.label, depths); fits {
			folded.FoldedBy = way.name
			return folded
		}
	}
	return Graph{}
}

// group makes a node of the tasks of each label, unless that gives too many.
func (b *builder) group(label func(int32) string, depths []int) (folded Graph, fits bool) {
	g := b.Source.Graph
	index := map[string]int{}
	nodeOf := make([]int, len(b.lastRow))
	joined := map[[2]int]bool{}
	folded = Graph{Nodes: []Node{}, Edges: [][2]int{}}
	for _, task := range g.Order {
		if b.lastRow[task] < 0 {
			continue
		}
		name := label(task)
		row := &b.Tasks[b.lastRow[task]]
		if _, known := index[name]; !known {
			index[name] = len(folded.Nodes)
			if len(folded.Nodes) == mostNodes {
				return Graph{}, false
			}
			folded.Nodes = append(folded.Nodes, Node{Label: name, Tasks: make([]int, len(b.Sites))})
		}
		nodeOf[task] = index[name]
		n := &folded.Nodes[index[name]]
		n.Tasks[row.Site]++
		n.Depth = max(n.Depth, depths[task])
		n.Seconds = n.Seconds + row.Finish - row.Start
		n.Critical = n.Critical || row.Critical
		for _, parent := range g.Parents(task) {
			edge := [2]int{nodeOf[parent], nodeOf[task]}
			if b.lastRow[parent] >= 0 && edge[0] != edge[1] && !joined[edge] {
				joined[edge] = true
				folded.Edges = append(folded.Edges, edge)
			}
		}
	}
	closeDepthGaps(folded.Nodes)
	return folded, true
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
