package swarm

import (
	"iter"
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// Individual is one candidate.
type Individual struct {
	// Genes holds each task's index in the problem's options.
	Genes []int32
	Score model.Score

	decoding int
	// load breaks ties, in favour of work that ends sooner and so leaves room for later gains.
	load float64
	// ends says when each site's work ends. It is exact after an evaluation, and an estimate once genes change.
	ends []float64
}

// Set makes x a copy of another.
func (x *Individual) Set(to *Individual) {
	genes := append(x.Genes[:0], to.Genes...)
	ends := append(x.ends[:0], to.ends...)
	*x = *to
	x.Genes, x.ends = genes, ends
}

// compare orders individuals, the best first.
func compare(a, b *Individual) int {
	switch {
	case a.Score.Better(b.Score):
		return -1
	case b.Score.Better(a.Score):
		return 1
	case a.load < b.load:
		return -1
	case a.load > b.load:
		return 1
	}
	return 0
}

// Population is the form in which the methods hand work to each other. Between steps it is sorted,
// the best first.
type Population []*Individual

// Sort puts the best first.
func (p Population) Sort() { slices.SortStableFunc(p, compare) }

// differences yields the tasks whose genes differ. Most are alike, so it compares whole blocks first.
func differences(a, b *Individual) iter.Seq[int32] {
	const block = 16
	return func(yield func(int32) bool) {
		for first := 0; first < len(a.Genes); first += block {
			end := min(first+block, len(a.Genes))
			if end-first == block && *(*[block]int32)(a.Genes[first:]) == *(*[block]int32)(b.Genes[first:]) {
				continue
			}
			for task := first; task < end; task++ {
				if a.Genes[task] != b.Genes[task] && !yield(int32(task)) {
					return
				}
			}
		}
	}
}

// Distance counts the genes in which two individuals differ.
func Distance(a, b *Individual) (differing int) {
	for range differences(a, b) {
		differing++
	}
	return differing
}

// Diversity is the mean share of genes in which an individual differs from the best: equations 8
// and 9 of the HHRL paper.
func (p Population) Diversity() float64 {
	total := 0
	for _, x := range p {
		total += Distance(p[0], x)
	}
	return float64(total) / float64(len(p)*len(p[0].Genes))
}

const (
	// nicheRadius is the share of genes in which two individuals must differ to count as apart.
	nicheRadius = 0.2
	// outsiders is how many places a population keeps for individuals that are apart from its best.
	outsiders = 5
)

// Apart reports whether two individuals are in different niches.
func Apart(a, b *Individual) bool {
	lacking := nicheRadius * float64(len(a.Genes))
	for range differences(a, b) {
		lacking--
		if lacking <= 0 {
			return true
		}
	}
	return false
}

// survive keeps in p the best of it and of others, and leaves the rest in others. The best's niche
// cannot take the outsiders' places. Copies go last, since a population of one individual searches
// no better than that one.
func (p Population) survive(others Population) {
	all := slices.Concat(others, p) // of equals the newer stays, so that the search can drift
	all.Sort()
	var crowded, copies Population
	chosen := append(make(Population, 0, len(all)), all[0])
	inNiche := 1
	for i, x := range all[1:] {
		previous := all[i]
		switch {
		case compare(previous, x) == 0 && slices.Equal(previous.Genes, x.Genes):
			copies = append(copies, x)
		case len(chosen) >= len(p) || Apart(all[0], x):
			chosen = append(chosen, x)
		case inNiche < len(p)-outsiders:
			chosen = append(chosen, x)
			inNiche++
		default:
			crowded = append(crowded, x)
		}
	}
	ranked := slices.Concat(chosen, crowded, copies)
	copy(p, ranked)
	copy(others, ranked[len(p):])
	p.Sort()
}
