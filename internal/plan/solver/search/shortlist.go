package search

import "slices"

// shortlist keeps the best few candidates, in order, no two of which use the same set of sites.
type shortlist struct {
	candidates []candidate
	sites      []uint64
}

const shortlistSize = 8

func (l *shortlist) best() candidate { return l.candidates[0] }

func (l *shortlist) add(s *searcher, candidates ...candidate) {
	for _, c := range candidates {
		l.insert(s, c)
	}
}

func (l *shortlist) insert(s *searcher, c candidate) {
	var sites uint64
	for _, option := range c.Choice {
		sites |= 1 << (s.Options[option].Site % 64)
	}
	if i := slices.Index(l.sites, sites); i >= 0 {
		if !c.score.Better(l.candidates[i].score) {
			return
		}
		l.candidates = slices.Delete(l.candidates, i, i+1)
		l.sites = slices.Delete(l.sites, i, i+1)
	}
	at := len(l.candidates)
	for at > 0 && c.score.Better(l.candidates[at-1].score) {
		at--
	}
	l.candidates = slices.Insert(l.candidates, at, c)
	l.sites = slices.Insert(l.sites, at, sites)
	if len(l.sites) > shortlistSize {
		l.candidates = l.candidates[:shortlistSize]
		l.sites = l.sites[:shortlistSize]
	}
}
