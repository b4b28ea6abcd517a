package proc

// ID names one process, and no later one that is given its number.
type ID struct {
	Pid  int
	Born int64
}

// Alive reports whether the process is still running. One that only waits to be reaped is not.
func (id ID) Alive() bool {
	now, running := Identify(id.Pid)
	return running && now == id
}
