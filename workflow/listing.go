package workflow

import "strings"

// Listing is an output from which steps take their tasks: a table, or a folder to be searched.
type Listing struct {
	File string
	// Source is the path at which it was read, or "" if it has not been.
	Source string
}

// Within returns the listing whose folder holds a file, or "". Such a file has no producer of its own.
func (w *Workflow) Within(name string) string {
	for _, listing := range w.Listings {
		if strings.HasPrefix(name, listing.File+"/") {
			return listing.File
		}
	}
	return ""
}
