package gnn

import (
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
)

// This file is the structure-aware sampling of the paper's variant. Tasks with like neighbourhoods get like logits,
// so argmax alone would send them all to one site. Each logit therefore gets terms that follow the draws so far,
// and the network gives each task a coefficient for each term.

// structureTerms counts the terms: the site's load at the task's depth, whether that leaves no room for the task,
// and whether the site made its largest input.
const structureTerms = 3

// termScale lets a coefficient outweigh the gaps between slots, which grow as fast as it does.
const termScale = 4

// describeStructure appends a row for each of a task's options: its site's slot, and then its terms.
func (v *progress) describeStructure(rows *matrix, task int32, options []int32) {
	l := v.levelOf(task)
	largest := v.heaviest[task]
	for _, option := range options {
		o := &v.Options[option]
		isFull := l.round(o.Site, lanesOf(v.Problem, task, o)) > 1
		rows.Append(
			float32(v.slot[o.Site]),
			termScale*squash(l.load(o.Site)),
			termScale*flag(isFull),
			termScale*flag(largest.bytes > 0 && largest.site == o.Site),
		)
	}
}

// structuredLogit scores such a row, given the network's outputs for the task: a logit for each slot, and then the
// coefficients.
func structuredLogit(outputs, row []float32) float32 {
	logit := outputs[int(row[0])]
	for i, term := range row[1:] {
		logit += float32(outputs[slots+i] * term) // the conversion forbids fusing
	}
	return logit
}

// addStructuredGradient adds to the gradient for a task's outputs, given that for one row's logit.
func addStructuredGradient(dOutputs, row []float32, dLogit float32) {
	dOutputs[int(row[0])] += dLogit
	nn.AddScaled(dOutputs[slots:], dLogit, row[1:])
}
