// Package gnn is the policy of the MSR-GNN paper: a graph network that places each task, with no
// search. It has the paper's variant, and a general one that serves any platform.
package gnn

import (
	"math/rand/v2"

	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
)

type (
	matrix = nn.Matrix[float32]
	stack  = nn.Stack[float32]
)

// Variant names a design of network.
type Variant string

// The variants.
const (
	// General scores each pair of a task and a site, with the sites' load in view.
	General Variant = "general"
	// Paper is as published: six features, an output for each site, and structure-aware sampling.
	Paper Variant = "paper"
)

func (v Variant) pick(paper, general int) int {
	if v == Paper {
		return paper
	}
	return general
}

// The widths of the layers.
const hidden, embedding, scoring = 64, 48, 32

// design places a variant's layers among its weights.
type design struct {
	nn.Layout
	// The encoder mixes along the graph. The head gives each task its logits or, in the general
	// variant, a context. That is added to each option's embedding, which the scorer then scores.
	encoder, head, embedder, scorer []nn.Layer
}

func designOf(v Variant) *design { return designFor(v, optionFeatures, slots+structureTerms) }

// designFor takes the widths that differ between versions: the features of an option in the general variant, and
// the outputs for a task in the paper's.
func designFor(v Variant, features, outputs int) *design {
	d := &design{}
	d.encoder = []nn.Layer{
		d.Add(nn.Convolution, v.pick(paperTask, generalTask), hidden),
		d.Add(nn.Convolution, hidden, hidden),
	}
	d.head = []nn.Layer{
		d.Add(nn.Rectified, v.pick(hidden+paperState, 2*hidden+generalTask+generalState), hidden),
		d.Add(nn.Linear, hidden, v.pick(outputs, embedding)),
	}
	if v == General {
		d.embedder = []nn.Layer{d.Add(nn.Linear, features, embedding)}
		d.scorer = []nn.Layer{d.Add(nn.Rectified, embedding, scoring), d.Add(nn.Linear, scoring, 1)}
	}
	return d
}

// Model is a policy's weights.
type Model struct {
	Variant Variant
	Weights []float32
}

// NewModel returns an untrained one.
func NewModel(v Variant, rng *rand.Rand) *Model {
	return &Model{v, nn.Draw[float32](&designOf(v).Layout, rng)}
}

// Policy runs a model. It serves one goroutine, and one problem at a time.
type Policy struct {
	*Model
	features                        *Features
	encoder, head, embedder, scorer *stack
	// joined is the head's input, contexts its result, and dContexts the gradient for that.
	joined, contexts, dContexts matrix
	// mixed is the scorer's input.
	mixed, dEncoded matrix
}

// NewPolicy returns a policy that follows later changes to the model's weights.
func NewPolicy(m *Model) *Policy {
	d := designOf(m.Variant)
	stackOf := nn.NewStack[float32]
	return &Policy{
		Model:    m,
		encoder:  stackOf(d.encoder...),
		head:     stackOf(d.head...),
		embedder: stackOf(d.embedder...),
		scorer:   stackOf(d.scorer...),
	}
}

// Encode runs the graph network over a problem's features. Every draw then shares the result.
func (p *Policy) Encode(s *Features) {
	encoded := p.encoder.Forward(p.Weights, s.tasks, s.graph)
	whole := s.state
	if p.Variant == General {
		whole = append(nn.Pool(&encoded), s.state...)
	}
	p.joined.Resize(s.Tasks(), hidden+len(whole)+p.Variant.pick(0, generalTask))
	for task := range s.Tasks() {
		row := p.joined.Row(task)
		row = row[copy(row, encoded.Row(task)):]
		copy(row[copy(row, whole):], s.tasks.Row(task)) // mixing blurs a task's own features, so they come again
	}
	p.features = s
	p.contexts = p.head.Forward(p.Weights, p.joined, nil)
	p.dContexts.Rows = 0
}

// logits scores the options of some decisions, whose rows follow one another. The result lasts
// until the next call.
func (p *Policy) logits(decisions []decision, rows matrix) matrix {
	if p.Variant == Paper {
		p.mixed.Resize(rows.Rows, 1)
		eachRow(decisions, func(row, task int) {
			p.mixed.Data[row] = structuredLogit(p.contexts.Row(task), rows.Row(row))
		})
		return p.mixed
	}
	p.mixed = p.embedder.Forward(p.Weights, rows, nil)
	eachRow(decisions, func(row, task int) { nn.AddScaled(p.mixed.Row(row), 1, p.contexts.Row(task)) })
	nn.Rectify(p.mixed.Data)
	return p.scorer.Forward(p.Weights, p.mixed, nil)
}

func eachRow(decisions []decision, visit func(row, task int)) {
	row := 0
	for _, d := range decisions {
		for range d.options {
			visit(row, int(d.task))
			row++
		}
	}
}

// Reinforce works on equation 20 for one draw from the problem last encoded, and returns its loss.
// bonus weighs the sum of its choices' entropies. The gradient is whole only after Backpropagate.
func (p *Policy) Reinforce(gradient []float32, tape *Tape, advantage, bonus float64) (loss float64) {
	if len(tape.decisions) == 0 {
		return 0
	}
	if p.dContexts.Rows == 0 {
		p.dContexts.Zero(p.contexts.Rows, p.contexts.Cols)
	}
	d := p.logits(tape.decisions, tape.rows)
	first := 0
	for _, choice := range tape.decisions {
		loss += nn.Reinforce(d.Data[first:first+choice.options], choice.chosen, advantage, bonus)
		first += choice.options
	}
	if p.Variant == Paper {
		eachRow(tape.decisions, func(row, task int) {
			addStructuredGradient(p.dContexts.Row(task), tape.rows.Row(row), d.Data[row])
		})
		return loss
	}
	d = p.scorer.Backward(p.Weights, gradient, d, true)
	nn.Gate(d.Data, p.mixed.Data)
	eachRow(tape.decisions, func(row, task int) { nn.AddScaled(p.dContexts.Row(task), 1, d.Row(row)) })
	p.embedder.Backward(p.Weights, gradient, d, false)
	return loss
}

// Backpropagate carries what Reinforce has found since Encode back through the graph network.
func (p *Policy) Backpropagate(gradient []float32) {
	if p.dContexts.Rows == 0 {
		return
	}
	d := p.head.Backward(p.Weights, gradient, p.dContexts, true)
	dPool := make([]float32, hidden)
	p.dEncoded.Resize(d.Rows, hidden)
	for task := range d.Rows {
		copy(p.dEncoded.Row(task), d.Row(task))
		if p.Variant == General {
			nn.AddScaled(dPool, 1, d.Row(task)[hidden:2*hidden])
		}
	}
	nn.Unpool(&p.dEncoded, dPool)
	p.encoder.Backward(p.Weights, gradient, p.dEncoded, false)
	p.dContexts.Rows = 0
}
