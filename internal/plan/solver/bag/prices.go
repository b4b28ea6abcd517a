package bag

import (
	"cmp"
	"math"
	"slices"

	"github.com/tierwise/tierwise/internal/base/ragged"
	"github.com/tierwise/tierwise/internal/plan/dual"
	"github.com/tierwise/tierwise/internal/plan/solver/effort"
)

// pricing holds a price on a second of each site's lanes; over all lanes they sum to 1.
type pricing struct {
	price []float64
	// floor is what every plan's length and extras come to at least.
	floor float64
	// regret is, for each task and site, how much more it costs there than at its cheapest.
	regret []float64
	// ranked lists each task's possible sites by rising regret.
	ranked ragged.Lists
	// unit is the price of the mean task's time.
	unit float64
}

func (b *Bag) findPrices(budget effort.Budget) *pricing {
	table := dual.Table{Held: b.seconds, Extra: b.extra}
	var speeds []float64
	for site, s := range b.problem.Sites {
		table.Capacity = append(table.Capacity, float64(b.firstLane[site+1]-b.firstLane[site]))
		speeds = append(speeds, s.Speed)
	}
	m := &pricing{}
	m.price, m.floor = table.Prices(speeds, func(rounds int) float64 {
		return max(float64(rounds)/600, budget.Used(int64(rounds)*int64(len(b.seconds))/8))
	})
	b.rank(m)
	return m
}

func (b *Bag) rank(m *pricing) {
	m.regret = make([]float64, len(b.seconds))
	var sites []int32
	for row := 0; row < len(b.seconds); row += b.sites {
		regret := m.regret[row : row+b.sites]
		sites = sites[:0]
		for site := range regret {
			regret[site] = b.extra[row+site] + m.price[site]*b.seconds[row+site]
			if !math.IsInf(regret[site], 1) {
				sites = append(sites, int32(site))
			}
		}
		slices.SortStableFunc(sites, func(x, y int32) int { return cmp.Compare(regret[x], regret[y]) })
		least := regret[sites[0]]
		m.unit += m.price[sites[0]] * b.seconds[row+int(sites[0])] / float64(b.tasks)
		for _, site := range sites {
			regret[site] -= least
			m.ranked.Add(site)
		}
		m.ranked.End()
	}
}
