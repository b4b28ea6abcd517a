package solver

import (
	"context"

	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/hyper"
	"github.com/tierwise/tierwise/internal/plan/solver/list"
	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
	"github.com/tierwise/tierwise/schedule"
)

func greedyPlans(p *model.Problem) []*model.Solution {
	e := model.NewEvaluator(p)
	var plans []*model.Solution
	for _, weights := range []schedule.Figures{p.Goal.Weights, {Time: 1}, {Energy: 1}, {Cost: 1}} {
		plans = append(plans, list.Greedy(e, weights))
	}
	return plans
}

// population makes a solver from a function that evolves a run. A seeded run starts from the greedy plans.
func population(seeded bool, evolve func(*swarm.Run, Options)) Solver {
	return func(ctx context.Context, p *model.Problem, opts Options) (*model.Solution, error) {
		var starts []*model.Solution
		if seeded {
			starts = greedyPlans(p)
		}
		own := swarm.Options{Seed: opts.Seed, Evaluations: opts.Evaluations, Effort: opts.Effort, Trace: opts.Trace}
		r := swarm.NewRun(ctx, p, own, starts...)
		evolve(r, opts)
		if r.Best.Score.Stranded > 0 { // chance has not found sites that can reach each other
			starts = greedyPlans(p)
		}
		// A greedy plan may do better in its own order than in the population's.
		return model.NewEvaluator(p).Best(append(starts, r.Solution(&r.Best))...), nil
	}
}

func ga(r *swarm.Run, _ Options)   { r.Evolve(&swarm.GA{}) }
func pso(r *swarm.Run, _ Options)  { r.Evolve(&swarm.PSO{}) }
func fpso(r *swarm.Run, _ Options) { r.Evolve(&swarm.FPSO{}) }
func aco(r *swarm.Run, _ Options)  { r.Evolve(&swarm.ACO{}) }
func hhsa(r *swarm.Run, _ Options) { hyper.HHSA(r) }

// randomActions and climb are the controls for hhrl.
func randomActions(r *swarm.Run, _ Options) { hyper.Random(r) }
func climb(r *swarm.Run, _ Options)         { r.Evolve(&swarm.Climber{}) }

func hhrl(r *swarm.Run, opts Options) {
	floor, table := 0.0, opts.Rewards
	if opts.Floor != nil {
		floor = opts.Floor()
	}
	if table == nil {
		table = &schedule.RewardTable{}
	}
	hyper.HHRL(r, floor, table)
}
