package nn

import "math"

// Graph is an undirected graph, given by each node's neighbours on two sides.
type Graph struct {
	sides [2]func(node int32) []int32
	// scale is 1 over the root of each node's degree, with a loop to itself counted.
	scale []float64
}

// NewGraph forgets the direction of a directed graph's edges.
func NewGraph(nodes int, parents, children func(node int32) []int32) *Graph {
	g := &Graph{sides: [2]func(int32) []int32{parents, children}, scale: make([]float64, nodes)}
	for node := range int32(nodes) {
		g.scale[node] = 1 / math.Sqrt(float64(1+len(parents(node))+len(children(node))))
	}
	return g
}

// Propagate makes each row of y a sum of x's rows for that node and its neighbours, with the
// symmetric normalisation of Kipf and Welling. It takes time linear in the edges.
func Propagate[F Float](g *Graph, y, x *Matrix[F]) {
	y.Zero(x.Rows, x.Cols)
	for node, scale := range g.scale {
		sum := y.Row(node)
		AddScaled(sum, F(scale*scale), x.Row(node))
		for _, side := range g.sides {
			for _, other := range side(int32(node)) {
				AddScaled(sum, F(scale*g.scale[other]), x.Row(int(other)))
			}
		}
	}
}

// Pool returns the mean of x's rows.
func Pool[F Float](x *Matrix[F]) []F {
	mean := make([]F, x.Cols)
	for row := range x.Rows {
		AddScaled(mean, 1/F(x.Rows), x.Row(row))
	}
	return mean
}

// Unpool adds to dx the gradient for Pool's input, given that for its result.
func Unpool[F Float](dx *Matrix[F], dMean []F) {
	for row := range dx.Rows {
		AddScaled(dx.Row(row), 1/F(dx.Rows), dMean)
	}
}
