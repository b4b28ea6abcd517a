package site

import "slices"

// Queue is what a site whose jobs wait for a cluster says of them.
type Queue struct {
	// Begun names, in order, the jobs that are running. Any other that has not ended is waiting.
	Begun []string `json:"begun"`
	// Reason is why jobs wait, in the cluster's own words, or "".
	Reason string `json:"reason,omitempty"`
}

// HasBegun reports whether the named job is running.
func (q Queue) HasBegun(job string) bool {
	_, found := slices.BinarySearch(q.Begun, job)
	return found
}
