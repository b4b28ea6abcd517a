package list

import (
	"slices"

	"github.com/tierwise/tierwise/internal/plan/model"
)

// UpwardRanks gives each task the length of the longest path from its start to the end, with
// runtimes and transfers averaged over the sites, as in HEFT.
func UpwardRanks(p *model.Problem) []float64 {
	lengths := make([]float64, p.Tasks())
	for task := range int32(p.Tasks()) {
		options := p.OptionsOf(task)
		for _, o := range options {
			lengths[task] += o.Seconds / float64(len(options))
		}
	}
	latency, perByte := MeanHop(p)
	return Ranks(p, lengths, latency, perByte)
}

// MeanHop is the latency and the seconds a byte of the average hop. Between sites with the same
// files, a hop counts as taking no time.
func MeanHop(p *model.Problem) (latency, perByte float64) {
	hops := 0.0
	for from := range int32(len(p.Sites)) {
		for to := range int32(len(p.Sites)) {
			if from != to && p.SameFiles(from, to) {
				hops++
			} else if h := p.Hop(from, to); h.Exists {
				latency += h.Latency
				perByte += 1 / h.Rate
				hops++
			}
		}
	}
	return latency / max(1, hops), perByte / max(1, hops)
}

// Ranks gives each task the longest path from its start to the end, with the given length for
// each task and a hop of the given latency and seconds a byte on each edge that carries files.
func Ranks(p *model.Problem, lengths []float64, latency, perByte float64) []float64 {
	ranks := make([]float64, p.Tasks())
	for _, task := range slices.Backward(p.Graph.Order) {
		ranks[task] += lengths[task]
		for _, parent := range p.After.At(task) {
			ranks[parent] = max(ranks[parent], ranks[task])
		}
		for _, bundle := range p.Reads.At(task) {
			if b := &p.Bundles[bundle]; b.Producer != model.None {
				ranks[b.Producer] = max(ranks[b.Producer], ranks[task]+latency+b.Bytes*perByte)
			}
		}
	}
	return ranks
}

// Tails gives each task the longest path from its end to the plan's, with transfers taking no time.
func Tails(p *model.Problem, lengths []float64) []float64 {
	tails := Ranks(p, lengths, 0, 0)
	for task := range tails {
		tails[task] -= lengths[task]
	}
	return tails
}

// ByRank orders the tasks by falling rank. No task may outrank its parent; ties keep parents first.
func ByRank(p *model.Problem, ranks []float64) []int32 {
	type entry struct {
		rank           float64
		position, task int32
	}
	entries := make([]entry, p.Tasks())
	for i, task := range p.Graph.Order {
		entries[i] = entry{ranks[task], int32(i), task}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		switch {
		case a.rank > b.rank:
			return -1
		case a.rank < b.rank:
			return 1
		}
		return int(a.position - b.position)
	})
	order := make([]int32, len(entries))
	for i, e := range entries {
		order[i] = e.task
	}
	return order
}
