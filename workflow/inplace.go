package workflow

// InPlace describes a command that uses files where they lie on the device. Its task's After sets only
// the order. Whether the task is up to date depends on those files.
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

// Access is a way of using a path. The order of the values means nothing.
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
	ReadsAndAppends
	// SeenToWrite is MayWrite once a run has shown that the command does write the path.
	SeenToWrite
	// UsesAsScratch keeps temporary files in a folder. It is ordered as a read.
	UsesAsScratch
)

// Writes reports whether other commands must expect the content to change.
func (a Access) Writes() bool {
	return a.SetsContent() || a == Removes || a == MayWrite || a == SeenToWrite
}

// SetsContent reports whether the command's words show that it puts something into the file.
func (a Access) SetsContent() bool { return a.Creates() || a == Edits }

// Creates reports whether the command makes the file if there is none.
func (a Access) Creates() bool { return a.StartsAnew() || a.Extends() }

// StartsAnew reports whether the command writes the file without regard to what it held.
func (a Access) StartsAnew() bool { return a == Overwrites || a == Replaces }

// Extends reports whether the command appends, so that running it twice would give another file.
func (a Access) Extends() bool { return a.OnlyAppends() || a == AppendsAndEdits }

// OnlyAppends reports whether the command appends, and leaves the earlier bytes as they are.
func (a Access) OnlyAppends() bool { return a == Appends || a == ReadsAndAppends }

// BuildsOn reports whether what the command leaves in the file depends on what the file held.
func (a Access) BuildsOn() bool { return a.Extends() || a == Edits }

// MayDestroy reports whether the command is known to write over what the file holds.
func (a Access) MayDestroy() bool { return a.SetsContent() && !a.OnlyAppends() || a == SeenToWrite }

// IsGuess reports whether the command's words leave open what it does with the path.
func (a Access) IsGuess() bool { return a == LikelyReads || a == MayWrite || a == SeenToWrite }

// IgnoresContent reports whether the command needs a folder, but none of the files in it.
func (a Access) IgnoresContent() bool { return a == MakesFolder || a == UsesAsScratch }

// InPlaceHistory is what earlier runs have shown of commands that use files in place.
type InPlaceHistory struct {
	// Tasks holds those that have run, each with the paths that it wrote although it did not say so.
	Tasks map[string][]string
	// Written holds the files that they wrote.
	Written map[string]bool
}
