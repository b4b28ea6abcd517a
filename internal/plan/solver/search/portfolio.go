package search

import "math/rand/v2"

// portfolio shares effort among the moves by what each has lately gained for its work.
type portfolio struct {
	tries, gain, work [moveCount]float64
	// odds are cumulative.
	odds  [moveCount]float64
	count int
}

func newPortfolio() portfolio {
	var p portfolio
	p.update()
	return p
}

func (p *portfolio) choose(rng *rand.Rand) int {
	draw := rng.Float64() * p.odds[moveCount-1]
	for i, odds := range p.odds {
		if draw < odds {
			return i
		}
	}
	return 0
}

func (p *portfolio) record(move int, gain float64, work int64) {
	p.tries[move]++
	p.gain[move] += gain
	p.work[move] += float64(work)
	p.count++
	if p.count%128 == 0 {
		p.update()
	}
}

// update gives each move a share of the work in proportion to its yield, with a floor so that one
// that has gained nothing lately is still tried.
func (p *portfolio) update() {
	const memory, floor = 0.98, 0.3
	var allGain, allWork, allTries float64
	for i := range moveCount {
		allGain += p.gain[i]
		allWork += p.work[i]
		allTries += p.tries[i]
	}
	meanYield := (allGain + 1) / (allWork + 1)
	meanWork := (allWork + 1) / (allTries + 1)
	sum := 0.0
	for i := range moveCount {
		cost := (p.work[i] + meanWork) / (p.tries[i] + 1)
		yield := p.gain[i] / (p.work[i] + meanWork)
		sum += (yield + floor*meanYield) / max(cost, meanWork/4)
		p.odds[i] = sum
		p.tries[i] *= memory
		p.gain[i] *= memory
		p.work[i] *= memory
	}
}
