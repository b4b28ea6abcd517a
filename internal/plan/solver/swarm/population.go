package swarm

import (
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
	// last is the site whose work ends last.
	last int32
}

// Set makes x a copy of another.
func (x *Individual) Set(to *Individual) {
	genes := append(x.Genes[:0], to.Genes...)
	*x = *to
	x.Genes = genes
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

// Distance counts the genes in which two individuals differ.
func Distance(a, b *Individual) (differing int) {
	for i, gene := range a.Genes {
		if gene != b.Genes[i] {
			differing++
		}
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

// survive keeps in p the best of it and of others, and leaves the rest in others. Copies go last,
// since a population of one individual searches no better than that one.
func (p Population) survive(others Population) {
	all := slices.Concat(others, p) // of equals the newer stays, so that the search can drift
	all.Sort()
	var copies Population
	distinct := make(Population, 0, len(all))
	for _, x := range all {
		if n := len(distinct); n > 0 && compare(distinct[n-1], x) == 0 && slices.Equal(distinct[n-1].Genes, x.Genes) {
			copies = append(copies, x)
		} else {
			distinct = append(distinct, x)
		}
	}
	distinct = append(distinct, copies...)
	copy(others, distinct[copy(p, distinct):])
	p.Sort()
}
