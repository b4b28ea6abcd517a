package nn

import (
	"math"
	"math/rand/v2"
)

// Layout hands out places in one flat list of weights, so that a network can be saved, copied and
// optimised as a single slice. Its gradient is another slice of that length.
type Layout struct {
	Size   int
	layers []Layer
}

// Layer says where a layer's weights are, and what it does. It holds no numbers.
type Layer struct {
	in, out, offset int
	kind            Kind
}

// Kind is what a layer does beside its product.
type Kind uint8

// The kinds.
const (
	Linear Kind = iota
	Rectified
	// Convolution first mixes each row with its neighbours in a graph, and rectifies.
	Convolution
)

// Add makes room for a layer.
func (l *Layout) Add(kind Kind, in, out int) Layer {
	layer := Layer{in, out, l.Size, kind}
	l.Size += (in + 1) * out
	l.layers = append(l.layers, layer)
	return layer
}

// Draw returns first weights, scaled as by He et al. Linear layers start smaller, so that a new
// network says little.
func Draw[F Float](l *Layout, rng *rand.Rand) []F {
	weights := make([]F, l.Size)
	for _, layer := range l.layers {
		spread := math.Sqrt(2 / float64(layer.in))
		if layer.kind == Linear {
			spread /= 2
		}
		for i := range layer.in * layer.out {
			weights[layer.offset+i] = F(spread * rng.NormFloat64())
		}
	}
	return weights
}

// Reshape copies weights to a layout whose layers have more or fewer inputs and outputs at their ends. The weights
// that it adds are 0.
func Reshape[F Float](from, to *Layout, weights []F) []F {
	reshaped := make([]F, to.Size)
	for i, layer := range from.layers {
		source, sourceBias := parts(layer, weights)
		target, targetBias := parts(to.layers[i], reshaped)
		for row := range min(source.Rows, target.Rows) {
			copy(target.Row(row), source.Row(row))
		}
		copy(targetBias, sourceBias)
	}
	return reshaped
}

func parts[F Float](l Layer, all []F) (weights Matrix[F], bias []F) {
	own := all[l.offset:][:(l.in+1)*l.out]
	return Matrix[F]{l.in, l.out, own[:l.in*l.out]}, own[l.in*l.out:]
}

// Stack runs layers one after another, and remembers what their gradients need. It serves one goroutine.
type Stack[F Float] struct {
	layers []Layer
	graph  *Graph
	// inputs are what each layer multiplied: for a convolution, mixed holds that.
	inputs, mixed, outputs  []Matrix[F]
	transposed, back, spare Matrix[F]
}

// NewStack returns a stack of layers.
func NewStack[F Float](layers ...Layer) *Stack[F] {
	n := len(layers)
	return &Stack[F]{
		layers:  layers,
		inputs:  make([]Matrix[F], n),
		mixed:   make([]Matrix[F], n),
		outputs: make([]Matrix[F], n),
	}
}

// Forward maps each row of x. Only convolutions need a graph. The result lasts until the next call.
func (s *Stack[F]) Forward(weights []F, x Matrix[F], graph *Graph) Matrix[F] {
	s.graph = graph
	for i, layer := range s.layers {
		if layer.kind == Convolution {
			Propagate(graph, &s.mixed[i], &x)
			x = s.mixed[i]
		}
		w, bias := parts(layer, weights)
		y := &s.outputs[i]
		y.Resize(x.Rows, layer.out)
		for row := range x.Rows {
			copy(y.Row(row), bias)
		}
		MulAdd(y, &x, &w)
		if layer.kind != Linear {
			Rectify(y.Data)
		}
		s.inputs[i], x = x, *y
	}
	return x
}

// Backward adds to gradient, given dy, the loss's gradient for the last Forward's result, which it
// overwrites. With toInput it also returns the gradient for that call's input.
func (s *Stack[F]) Backward(weights, gradient []F, dy Matrix[F], toInput bool) Matrix[F] {
	for i := len(s.layers) - 1; i >= 0; i-- {
		layer := s.layers[i]
		if layer.kind != Linear {
			Gate(dy.Data, s.outputs[i].Data)
		}
		dw, dBias := parts(layer, gradient)
		MulAddTransposed(&dw, &s.inputs[i], &dy)
		for row := range dy.Rows {
			AddScaled(dBias, 1, dy.Row(row))
		}
		if i == 0 && !toInput {
			return Matrix[F]{}
		}
		w, _ := parts(layer, weights)
		s.transposed.Resize(w.Cols, w.Rows)
		for row := range w.Rows {
			for col, v := range w.Row(row) {
				s.transposed.Data[col*w.Rows+row] = v
			}
		}
		s.spare.Zero(dy.Rows, layer.in)
		MulAdd(&s.spare, &dy, &s.transposed)
		if layer.kind == Convolution {
			Propagate(s.graph, &s.back, &s.spare) // the mixing is symmetric, so it is its own transpose
		} else {
			s.back, s.spare = s.spare, s.back
		}
		dy = s.back
	}
	return dy
}
