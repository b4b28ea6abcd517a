package workflow

// InPlace describes a command that uses files where they lie on the device. Its task's After only
// orders it: whether it is up to date goes by those files.
type InPlace struct {
	Uses []PathUse
	// InFolder means that it runs in the workflow's folder, and has no inputs, and no output but its Keep.
	InFolder bool
	// Incomplete means that it may use any other file too, so it is never up to date.
	Incomplete bool
	// Variables are those of the device that it reads, each as NAME=value.
	Variables []string
}

// InFolder reports whether the command runs in the workflow's folder, and not in a private one.
func (c *Command) InFolder() bool { return c.InPlace != nil && c.InPlace.InFolder }

// PathUse is what a command does with a file, or with all that a folder holds.
type PathUse struct {
	// Path is absolute, and has no links among its folders. It may hold wildcards.
	Path   string
	Access Access
}

// Access is a way of using a path.
type Access uint8

// The kinds of access.
const (
	Reads Access = iota
	// LikelyReads is ordered as a read, but a change to the file is taken as the command's.
	LikelyReads
	// MakesFolder makes a folder if there is none, and leaves its content alone.
	MakesFolder
	// MayWrite is ordered as a write, since nothing is known of the program.
	MayWrite
	Removes
	// Edits reads the file and may write it.
	Edits
	// Overwrites may write the file, and does not read it.
	Overwrites
	Appends
	AppendsAndEdits
	// Replaces is sure to write the file, and does not read it.
	Replaces
)

// Writes reports whether other commands must expect the content to change.
func (a Access) Writes() bool { return a >= MayWrite }

// Extends reports whether the command appends, so that running it twice would give another file.
func (a Access) Extends() bool { return a == Appends || a == AppendsAndEdits }

// InPlaceHistory is what earlier runs have shown of commands that use files in place.
type InPlaceHistory struct {
	// Tasks holds those that have run, each with the paths that it wrote although it did not say so.
	Tasks map[string][]string
	// Written holds the files that they wrote.
	Written map[string]bool
}
