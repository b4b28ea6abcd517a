// Package history reads what other programs have recorded of finished tasks.
package history

// Record is one task that succeeded. Seconds are taken to be at speed 1, unless it has a Site.
type Record struct {
	Kind    string
	Seconds float64
	// Site and Cores are set only in Tierwise's own reports.
	Site  string
	Cores float64
	// InputBytes, OutputBytes, Memory and CPU are nil where the source does not say. CPU is in seconds.
	InputBytes, OutputBytes, Memory, CPU *float64
}
