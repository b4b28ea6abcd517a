package gnn

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/gnn/nn"
)

// decision is one task's choice among some rows.
type decision struct {
	task            int32
	options, chosen int
}

// Tape records a draw's choices, for learning from them.
type Tape struct {
	decisions []decision
	// rows has each option's features or, in the paper's variant, its slot and its terms.
	rows    matrix
	options []int32
	trials  []model.Trial
}

// Decisions counts the tasks that had a choice.
func (t *Tape) Decisions() int { return len(t.decisions) }

func (t *Tape) clear() {
	t.decisions = t.decisions[:0]
	t.rows = matrix{Data: t.rows.Data[:0]}
}

// Decode places the tasks of the problem last encoded by falling rank, and leaves e holding the solution.
// It draws each choice from rng or, if that is nil, takes the likeliest. tape may be nil.
func (p *Policy) Decode(e *model.Evaluator, rng *rand.Rand, tape *Tape) *model.Solution {
	return p.DecodeAfter(nil, e, rng, tape)
}

// DecodeAfter is Decode with the options given for the first tasks of the order. The tape leaves those out.
func (p *Policy) DecodeAfter(given []int32, e *model.Evaluator, rng *rand.Rand, tape *Tape) *model.Solution {
	s := p.features
	v := newProgress(p.features)
	record := tape != nil
	if !record {
		tape = &Tape{}
	}
	tape.clear()
	solution := &model.Solution{Order: s.order, Choice: make([]int32, s.Tasks()), Route: make([]model.Route, s.Tasks())}
	e.Reset()
	for i, task := range s.order {
		if !record {
			tape.clear()
		}
		var option int32
		if i < len(given) {
			option = given[i]
		} else {
			option = p.choose(e, v, tape, task, rng)
		}
		e.Place(task, option, model.Balanced)
		v.record(task, option, e.Finish[task])
		solution.Choice[task] = option
	}
	return solution
}

func (p *Policy) choose(e *model.Evaluator, v *progress, tape *Tape, task int32, rng *rand.Rand) (option int32) {
	p.mask(e, v, tape, task)
	if len(tape.options) == 1 {
		return tape.options[0]
	}
	return tape.options[p.decide(e, v, tape, task, rng)]
}

// mask lists the options that a task may take: those that pins, memory and timeouts leave it, on its
// pair's site if it has one. The general variant also drops sites that its files cannot reach, and all but
// one of a pool's unused machines.
func (p *Policy) mask(e *model.Evaluator, v *progress, tape *Tape, task int32) {
	pairSite := v.pairSite(task)
	tape.options = tape.options[:0]
	tape.trials = tape.trials[:0]
	allowed := model.None
	for option, end := e.OptionRange(task); option < end; option++ {
		site := e.Options[option].Site
		if pairSite != model.None && site != pairSite {
			continue
		}
		allowed = option
		if p.Variant == Paper {
			if option == e.OptionAt(task, site) {
				tape.options = append(tape.options, option)
			}
			continue
		}
		if pairSite == model.None && v.isSurplus(site) {
			continue
		}
		trial := e.Try(task, option, model.Balanced)
		if !trial.Stranded {
			tape.options = append(tape.options, option)
			tape.trials = append(tape.trials, trial)
		}
	}
	if len(tape.options) == 0 {
		tape.options = append(tape.options, allowed)
	}
}

func (p *Policy) decide(e *model.Evaluator, v *progress, tape *Tape, task int32, rng *rand.Rand) int {
	first := tape.rows.Rows
	if p.Variant == General {
		v.describe(&tape.rows, e, task, tape.options, tape.trials)
	} else {
		v.describeStructure(&tape.rows, task, tape.options)
	}
	tape.decisions = append(tape.decisions, decision{task: task, options: len(tape.options)})
	last := tape.decisions[len(tape.decisions)-1:]
	odds := p.logits(last, tape.rows.From(first)).Data
	last[0].chosen = max(0, slices.Index(odds, slices.Max(odds)))
	if rng != nil {
		nn.Softmax(odds)
		left := rng.Float32()
		for i, share := range odds {
			left -= share
			if left < 0 {
				last[0].chosen = i
				break
			}
		}
	}
	return last[0].chosen
}

// Solve returns the policy's likeliest plan or, with samples above 1, the best of that and of
// samples - 1 draws. When ctx ends it makes no more draws.
func Solve(ctx context.Context, p *model.Problem, m *Model, samples int, seed uint64) (*model.Solution, error) {
	if p.Tasks() == 0 {
		return p.NewSolution(), nil
	}
	features, err := NewFeatures(p, m.Variant)
	if err != nil {
		return nil, err
	}
	policy := NewPolicy(m)
	e := model.NewEvaluator(p)
	policy.Encode(features)
	best := policy.Decode(e, nil, nil)
	rng := rand.New(rand.NewPCG(seed, 0))
	least := e.Score()
	for ; samples > 1 && ctx.Err() == nil; samples-- {
		if drawn := policy.Decode(e, rng, nil); e.Score().Better(least) {
			best, least = drawn, e.Score()
		}
	}
	return best, nil
}
