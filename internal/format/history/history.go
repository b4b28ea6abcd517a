// Package history reads what other programs have recorded of finished tasks.
package history

// Record is one task that succeeded. Seconds are taken to be at speed 1.
type Record struct {
	Kind    string
	Seconds float64
	// InputBytes, OutputBytes, Memory and CPU are nil where the source does not say. CPU is in seconds.
	InputBytes, OutputBytes, Memory, CPU *float64
}
