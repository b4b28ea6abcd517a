package train

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestGroupAdvantagesAreInUnitsOfTheirSpread(t *testing.T) {
	got := groupAdvantages([]float64{leastSpread, 2 - leastSpread})
	if math.Abs(got[0]+1-leastSpread) > 1e-12 || math.Abs(got[1]-1+leastSpread) > 1e-12 {
		t.Errorf("got %v", got)
	}
}

// gradients gives the mean and the deviation of a baseline's gradient for a coin whose heads earn a reward.
// Each problem adds to all its rewards an offset, of the given spread.
func gradients(moving bool, reward, offsets float64) (centre, deviation float64) {
	const episodes, samples = 2000, 12
	rng := rand.New(rand.NewPCG(1, 2))
	s := State{Settings: Settings{MovingBaseline: moving}}
	var all []float64
	for range episodes {
		var means [batch]float64
		for i := range means {
			var rewards, slopes [samples]float64
			offset := offsets * rng.NormFloat64()
			for k := range rewards {
				heads := float64(rng.IntN(2))
				rewards[k] = offset + reward*heads
				slopes[k] = heads - 0.5
			}
			for k, advantage := range s.advantages(rewards[:]) {
				slopes[k] *= advantage
			}
			all = append(all, mean(slopes[:]))
			means[i] = mean(rewards[:])
		}
		s.updateBaseline(means[:])
	}
	return mean(all), math.Sqrt(meanSquare(all, mean(all)))
}

func TestTheMovingBaselineIsNormalised(t *testing.T) {
	group, _ := gradients(false, 1, 0)
	for _, reward := range []float64{0.2, 1, 100} {
		if moving, _ := gradients(true, reward, 0); moving < group || moving > 4*group {
			t.Errorf("for a reward of %g its gradient is %g, and the group's %g", reward, moving, group)
		}
	}
}

func TestOnlyTheMovingBaselineDrownsInDifferencesBetweenProblems(t *testing.T) {
	clarity := func(moving bool, offsets float64) float64 {
		centre, deviation := gradients(moving, 1, offsets)
		return centre / deviation
	}
	if alike, unlike := clarity(false, 0), clarity(false, 5); math.Abs(alike-unlike) > 1e-6 {
		t.Errorf("the group's signal to noise goes from %g to %g", alike, unlike)
	}
	if alike, unlike := clarity(true, 0), clarity(true, 5); alike < 0.5 || unlike > alike/10 {
		t.Errorf("the moving baseline's goes from %g to %g", alike, unlike)
	}
}
