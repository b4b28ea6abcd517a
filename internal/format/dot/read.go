// Package dot reads and writes task graphs in Graphviz's language. A node's weight is its runtime,
// and an edge's the bytes of one file.
package dot

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"strconv"
	"strings"

	"gonum.org/v1/gonum/graph/formats/dot"
	"gonum.org/v1/gonum/graph/formats/dot/ast"

	"github.com/tierwise/tierwise/internal/base/errlist"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/joblist"
	"github.com/tierwise/tierwise/internal/format/limit"
	"github.com/tierwise/tierwise/internal/format/warning"
	"github.com/tierwise/tierwise/workflow"
)

const (
	leadingComments = `^(?:\s+|//.*\n|#.*\n|/\*(?s:.*?)\*/)*`
	graphName       = `(\s+[\pL\pN_.]+|\s*"[^"]*")?`
)

var opening = regexp.MustCompile(leadingComments + `(?i:(strict\s+)?(di)?graph)` + graphName + `\s*\{`)

// Matches reports whether a text opens a graph.
func Matches(text string) bool { return opening.MatchString(text) }

// The attributes that give a weight, the earliest counting.
var (
	nodeWeights = []string{"weight", "runtime", "cost", "size"}
	edgeWeights = []string{"weight", "size", "bytes", "data", "cost"}
)

// attributes are by their names in lower case.
type attributes map[string]string

func (a attributes) with(more []*ast.Attr) attributes {
	if len(more) == 0 {
		return a
	}
	merged := attributes{}
	maps.Copy(merged, a)
	for _, attr := range more {
		merged[strings.ToLower(unquote(attr.Key))] = unquote(attr.Val)
	}
	return merged
}

type reader struct {
	w      *workflow.Workflow
	log    *warning.Log
	errs   errlist.List
	strict bool
	index  map[string]int
	// edges counts those between each pair of nodes, and total all of them.
	edges map[[2]int]int
	total int
	// joins wait until all have been counted, since a short one can stand for millions of edges.
	joins []join
}

// A join is an edge from every source to every target.
type join struct {
	sources, targets []int
	attrs            attributes
}

// Read fills in w, whose Path is for messages.
func Read(text string, w *workflow.Workflow, log *warning.Log) error {
	if err := readWeights(text, w, log); err != nil {
		return err
	}
	restoreFlatForm(text, w, log)
	return nil
}

var position = regexp.MustCompile(`^(?:.*:)?(\d+):\d+: (?:error: )?`)

func readWeights(text string, w *workflow.Workflow, log *warning.Log) error {
	if err := checkLimits(text); err != nil {
		return fmt.Errorf("%s: %w", w.Path, err)
	}
	file, err := dot.ParseString(strings.ReplaceAll(text, "\r\n", "\n") + "\n")
	if err != nil {
		if found := position.FindStringSubmatch(err.Error()); found != nil {
			return fmt.Errorf("%s:%s: not valid DOT: %.200s", w.Path, found[1], err.Error()[len(found[0]):])
		}
		return fmt.Errorf("%s: not valid DOT: %.200s", w.Path, err.Error())
	}
	switch {
	case len(file.Graphs) != 1:
		return fmt.Errorf("%s: it holds %d graphs; keep one", w.Path, len(file.Graphs))
	case !file.Graphs[0].Directed:
		return fmt.Errorf("%s: an undirected graph gives its tasks no order; write digraph and ->", w.Path)
	}
	r := &reader{w: w, log: log, strict: file.Graphs[0].Strict, index: map[string]int{}, edges: map[[2]int]int{}}
	if _, err := r.block(file.Graphs[0].Stmts, defaults{}, 0); err != nil {
		return fmt.Errorf("%s: %w", w.Path, err)
	}
	for _, j := range r.joins {
		for _, from := range j.sources {
			for _, to := range j.targets {
				r.addEdge(from, to, j.attrs)
			}
		}
	}
	joblist.NoteUntimed(w, log)
	return r.errs.Err()
}

type defaults struct{ node, edge attributes }

// block reads a graph or a subgraph, and returns the nodes that it names.
func (r *reader) block(statements []ast.Stmt, usual defaults, depth int) (nodes []int, err error) {
	for _, statement := range statements {
		var named []int
		switch s := statement.(type) {
		case *ast.NodeStmt:
			named = []int{r.node(s.Node, usual)}
			r.describe(named[0], attributes{}.with(s.Attrs))
		case *ast.EdgeStmt:
			named, err = r.chain(s, usual, depth)
		case *ast.Subgraph:
			named, err = r.block(s.Stmts, usual, depth+1)
		case *ast.AttrStmt:
			switch s.Kind {
			case ast.NodeKind:
				usual.node = usual.node.with(s.Attrs)
			case ast.EdgeKind:
				usual.edge = usual.edge.with(s.Attrs)
			}
		}
		if err != nil {
			return nil, err
		}
		if depth > 0 {
			nodes = append(nodes, named...)
		}
	}
	return distinct(nodes), nil
}

func distinct(nodes []int) (kept []int) {
	seen := map[int]bool{}
	for _, node := range nodes {
		if !seen[node] {
			seen[node] = true
			kept = append(kept, node)
		}
	}
	return kept
}

func (r *reader) node(n *ast.Node, usual defaults) int {
	id := unquote(n.ID)
	if _, known := r.index[id]; !known {
		r.index[id] = len(r.w.Tasks)
		r.w.Tasks = append(r.w.Tasks, workflow.Task{ID: id, Kind: "task"})
		r.describe(r.index[id], usual.node)
	}
	return r.index[id]
}

func (r *reader) describe(node int, attrs attributes) {
	t := &r.w.Tasks[node]
	seconds := r.weight(attrs, nodeWeights, units.ParseSeconds, t.ID)
	if seconds != nil {
		t.Runtime = seconds
	}
	if kind := attrs["kind"]; kind != "" {
		t.Kind = kind
	}
}

type parser = func(string) (float64, error)

// weight reads the first of the named attributes that is given. The subject is for messages.
func (r *reader) weight(attrs attributes, names []string, parse parser, subject string) *float64 {
	for _, name := range names {
		if text, given := attrs[name]; given {
			value, err := parse(text)
			if err != nil {
				r.errs.Add(fmt.Errorf("%s: %q: %s: %w", r.w.Path, subject, name, err))
			}
			return &value
		}
	}
	return nil
}

// chain reads a -> b -> {c d}, where every node at one end is joined to every node at the next.
func (r *reader) chain(s *ast.EdgeStmt, usual defaults, depth int) (all []int, err error) {
	attrs := usual.edge.with(s.Attrs)
	var sources []int
	for e := (&ast.Edge{Vertex: s.From, To: s.To, Directed: true}); e != nil; e = e.To {
		var targets []int
		switch v := e.Vertex.(type) {
		case *ast.Node:
			targets = []int{r.node(v, usual)}
		case *ast.Subgraph:
			targets, err = r.block(v.Stmts, usual, depth+1)
		}
		r.total += len(sources) * len(targets)
		switch {
		case err != nil:
			return nil, err
		case r.total > limit.Edges:
			return nil, errEdges
		case !e.Directed:
			return nil, errors.New("an edge written -- gives its tasks no order; write ->")
		}
		if len(sources) > 0 {
			r.joins = append(r.joins, join{sources, targets, attrs})
		}
		sources = targets
		all = append(all, targets...)
	}
	return all, nil
}

func (r *reader) addEdge(from, to int, attrs attributes) {
	pair := [2]int{from, to}
	tasks := r.w.Tasks
	// Quoting keeps the names of two edges apart, whatever their nodes are called.
	name := quote(tasks[from].ID) + ">" + quote(tasks[to].ID)
	r.edges[pair]++
	if r.edges[pair] > 1 {
		if r.strict {
			r.log.Note(0, "in a strict graph, only the first edge between two nodes counts", name)
			return
		}
		name += fmt.Sprint("#", r.edges[pair])
	}
	bytes := r.weight(attrs, edgeWeights, parseSize, name)
	if bytes != nil && *bytes != noFile {
		joblist.Pass(r.w, from, to, name, *bytes)
	} else {
		tasks[to].After = append(tasks[to].After, tasks[from].ID)
	}
}

// noFile is the size that SimGrid gives an edge that is only an order.
const noFile = -1

// parseSize keeps fractions, since classic benchmarks weigh edges in seconds.
func parseSize(text string) (float64, error) {
	if number, err := strconv.ParseFloat(strings.TrimSpace(text), 64); err == nil && number == noFile {
		return noFile, nil
	}
	if number, err := units.ParseNumber(text); err == nil {
		return number, nil
	}
	return units.ParseBytes(text)
}
