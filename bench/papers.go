package main

import (
	"fmt"
	"time"

	"github.com/tierwise/tierwise"
)

// paperTables are the experiments of both papers, which the name "papers" stands for.
var paperTables = []string{"montage", "learning", "hhrl", "estimation"}

// setting is the size of the papers' experiments.
type setting struct {
	// Every solver that searches gets the same seeds and evaluations.
	seeds, evaluations int
	milpLimit          time.Duration
	curveEpisodes      int
	// montages and bags count tasks.
	montages, vmCounts, bags []int
}

// fullSetting has the papers' own sizes, runs and episodes.
func fullSetting() setting {
	return setting{
		seeds: 30, evaluations: tierwise.UsualEvaluations, milpLimit: 20 * time.Second, curveEpisodes: 2000,
		montages: []int{27, 51, 79}, vmCounts: []int{1, 2, 3, 4, 5}, bags: []int{500, 1000, 3000, 5000},
	}
}

// quickSetting has evaluations for 100 whole rounds, since a round cut short ends on a jump in diversity.
func quickSetting() setting {
	s := fullSetting()
	s.seeds = 3
	s.evaluations = 9600
	s.milpLimit = 2 * time.Second
	s.curveEpisodes = 80
	s.bags = s.bags[:2]
	return s
}

func (s setting) effort() string {
	return fmt.Sprintf("Each solver that searches has %d seeds of %d evaluations.", s.seeds, s.evaluations)
}
