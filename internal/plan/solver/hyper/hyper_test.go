package hyper

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/internal/plan/generate"
	"github.com/tierwise/tierwise/internal/plan/model"
	"github.com/tierwise/tierwise/internal/plan/solver/swarm"
	"github.com/tierwise/tierwise/internal/test/testenv"
	"github.com/tierwise/tierwise/platform"
	"github.com/tierwise/tierwise/schedule"
)

func near(t *testing.T, what string, got, want, within float64) {
	t.Helper()
	if math.Abs(got-want) > within {
		t.Errorf("%s is %g, want %g", what, got, want)
	}
}

func population(genes ...[]int32) (p swarm.Population) {
	for _, g := range genes {
		p = append(p, &swarm.Individual{Genes: g})
	}
	return p
}

func TestDiversity(t *testing.T) {
	// The others differ from the best in 0, 1 and 4 of 5 genes.
	p := population([]int32{1, 2, 3, 1, 2}, []int32{1, 2, 3, 1, 2}, []int32{1, 2, 3, 1, 3}, []int32{2, 3, 1, 2, 2})
	near(t, "diversity", p.Diversity(), 5.0/(4*5), 1e-12)
}

func TestStates(t *testing.T) {
	for want, at := range map[string][2]float64{
		"close/low": {101, 0.049}, "near/medium": {104, 0.05}, "mid/medium": {120, 0.1}, "far/high": {126, 0.101},
		"closer/low": {100.1, 0}, "closest/low": {100.03, 0},
	} {
		if got := stateOf(at[0], 100, at[1]).String(); got != want {
			t.Errorf("%v is in %s, want %s", at, got, want)
		}
	}
}

func TestRewardsTellGainsApartAtAnyScale(t *testing.T) {
	for _, usual := range []float64{0.1, 1e-6} {
		for times, want := range []float64{0.119, 0.5, 0.881} {
			var w rewarder
			w.reward(200, 200*(1-usual))
			near(t, "the reward", w.reward(200, 200*(1-usual*float64(times))), want, 1e-3)
		}
	}
	var w rewarder
	near(t, "the reward where nothing can be gained", w.reward(0, 0), usualReward, 0)
	w.reward(200, 100)
	near(t, "the reward for a rise", w.reward(100, 300), 0.119, 1e-3)
}

func TestTheUpdate(t *testing.T) {
	from, to := state{"far", "high"}, state{"mid", "low"}
	l := learner{&schedule.RewardTable{}, []string{"a", "b"}}
	l.entry(to, 1).Gain = 4
	l.learn(from, 0, 0.9, -0.3, to)
	near(t, "the gain", l.entry(from, 0).Gain, 5.0/7+0.2*(0.9+0.3*4-5.0/7), 1e-12)
	near(t, "the diversity reward", l.entry(from, 0).Diversity, -0.3, 0)
	near(t, "an untried action's gain", l.entry(from, 1).Gain, 5.0/7, 1e-12)
}

func TestOnlyUntriedActionsTakeTheLastStatesValues(t *testing.T) {
	from, to := state{"far", "high"}, state{"mid", "low"}
	l := learner{&schedule.RewardTable{Rewards: []schedule.Reward{
		{State: "far/high", Action: "a", Gain: 1.1}, {State: "far/high", Action: "b", Gain: 1.2},
		{State: "mid/low", Action: "b", Gain: 0.2, Visits: 1},
	}}, []string{"a", "b"}}
	l.carryOver(from, to)
	near(t, "the untried action's gain", l.entry(to, 0).Gain, 1.1, 0)
	near(t, "the tried action's gain", l.entry(to, 1).Gain, 0.2, 0)
}

func TestTheLearnerFollowsTheBetterActionAsGainsShrink(t *testing.T) {
	s, rng := state{"near", "low"}, rand.New(rand.NewPCG(1, 1))
	l := learner{&schedule.RewardTable{}, []string{"a", "b", "c", "d"}}
	var w rewarder
	scale, taken := 1e-3, 0.0
	const rounds = 400
	for round := range rounds {
		better := 2 * round / rounds
		action := l.choose(s, rng)
		gain := scale * rng.Float64()
		if action == better {
			gain *= 3
			taken++
		}
		l.learn(s, action, w.reward(1, 1-gain), 0, s)
		scale *= 0.98
	}
	near(t, "the better action's share", taken/rounds, greed, 0.1)
}

func TestTheBestActionIsChosenHalfTheTime(t *testing.T) {
	s, rng := state{"far", "low"}, rand.New(rand.NewPCG(1, 1))
	l := learner{&schedule.RewardTable{}, []string{"a", "b", "c", "d"}}
	// b gains most, but c has the highest sum.
	l.entry(s, 1).Gain, l.entry(s, 2).Diversity = 0.9, 0.3
	const draws = 60_000
	var shares [4]float64
	for range draws {
		shares[l.choose(s, rng)] += 1.0 / draws
	}
	for action, want := range []float64{1.0 / 6, 1.0 / 6, 0.5, 1.0 / 6} {
		near(t, "the share of "+l.actions[action], shares[action], want, 0.01)
	}
}

func TestOnlyDistinctRunnersUpAreKept(t *testing.T) {
	var genes []int32
	var all swarm.Population
	for _, gene := range []int32{1, 1, 2, 3, 2, 4, 5, 6, 7} {
		all = append(all, population([]int32{gene})...)
	}
	for _, x := range keep(all) {
		genes = append(genes, x.Genes...)
	}
	if !slices.Equal(genes, []int32{1, 2, 3, 4, 5, 6}) {
		t.Errorf("kept %v", genes)
	}
}

func TestRunnersUpDifferInMoreThanAGene(t *testing.T) {
	best := make([]int32, 10)
	twin, other := slices.Clone(best), slices.Clone(best)
	twin[0], other[1], other[2] = 1, 1, 1
	if kept := keep(population(best, twin, other)); len(kept) != 2 || !slices.Equal(kept[1].Genes, other) {
		t.Errorf("kept %d, and last %v", len(kept), kept[len(kept)-1].Genes)
	}
}

func newRun(t *testing.T, opts swarm.Options) *swarm.Run {
	w, err := generate.Workflow("bag", generate.Options{Tasks: 400, Runtime: 10, Seed: 1})
	if err != nil {
		t.Fatal(err)
	}
	g, err := w.Graph()
	if err != nil {
		t.Fatal(err)
	}
	p, err := model.Compile(g, platform.Identical(8), schedule.Goal{})
	if err != nil {
		t.Fatal(err)
	}
	return swarm.NewRun(t.Context(), p, opts)
}

func TestTransferKeepsSixPerturbsHalfAndDrawsTheRest(t *testing.T) {
	r := newRun(t, swarm.Options{Seed: 1})
	old := slices.Clone(r.Population[:6])
	transfer(r)
	var kept, perturbed, drawn int
	for _, x := range r.Population {
		switch {
		case slices.Contains(old, x):
			kept++
		case slices.ContainsFunc(old, func(parent *swarm.Individual) bool { return swarm.Distance(x, parent) < 200 }):
			perturbed++
		default:
			drawn++
		}
	}
	if kept != 6 || perturbed != swarm.Size/2 || drawn != swarm.Size/2-6 {
		t.Errorf("%d kept, %d perturbed and %d drawn", kept, perturbed, drawn)
	}
}

func TestEachUsesEveryMethod(t *testing.T) {
	uses := map[string]int{}
	opts := swarm.Options{Seed: 1, Evaluations: 20_000, Trace: func(r schedule.Round) { uses[r.Action]++ }}
	HHSA(newRun(t, opts))
	if len(uses) != 4 {
		t.Errorf("HHSA used %v", uses)
	}
	clear(uses)
	Random(newRun(t, opts))
	for _, m := range swarm.Methods() {
		near(t, "the control's uses of "+m.Name(), float64(uses[m.Name()]), 50, 20)
	}
	clear(uses)
	table := &schedule.RewardTable{}
	HHRL(newRun(t, opts), 0, table)
	visits := 0
	for _, r := range table.Rewards {
		visits += r.Visits
	}
	if len(uses) != 4 || visits != 200 {
		t.Errorf("HHRL used %v, and its table has %d visits", uses, visits)
	}
}

// Only the first round counts, since learning soon wears any lead away.
func TestHHRLStartsFromAGivenTable(t *testing.T) {
	favoured := 0
	for seed := range uint64(200) {
		table := &schedule.RewardTable{Rewards: []schedule.Reward{{State: "far/high", Action: "fpso", Gain: 9}}}
		HHRL(newRun(t, swarm.Options{Seed: seed, Evaluations: 2 * swarm.Size, Trace: func(r schedule.Round) {
			if r.Action == "fpso" {
				favoured++
			}
		}}), 0, table)
	}
	if favoured < 80 || favoured > 120 {
		t.Errorf("it took the table's best in %d of 200 runs", favoured)
	}
}

func TestATableWithEveryCellCanBeReadBack(t *testing.T) {
	table := &schedule.RewardTable{}
	for gap := 1e-5; gap < 1; gap *= 2 {
		for diversity := 0.0; diversity < 1; diversity += 0.02 {
			for _, m := range swarm.Methods() {
				learner{table, []string{m.Name()}}.entry(stateOf(1+gap, 1, diversity), 0)
			}
		}
	}
	var text strings.Builder
	if err := table.Write(&text); err != nil {
		t.Fatal(err)
	}
	read, err := schedule.ReadRewardTable(testenv.File(t, "table.json", text.String()))
	if err != nil {
		t.Fatal(err)
	}
	if len(read.Rewards) != 72 {
		t.Errorf("it has %d cells", len(read.Rewards))
	}
}
