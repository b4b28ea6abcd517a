package workspace

import (
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"

	"github.com/tierwise/tierwise/workflow"
)

// largestKept is the size up to which a table is kept for the sake of the next forecast.
const largestKept = 64 << 20

// keptFile is a place in the state folder for something of any name.
func keptFile(folder, sort, name string) string {
	sum := sha256.Sum256([]byte(name))
	return filepath.Join(StateDir(folder), sort, hex.EncodeToString(sum[:16]))
}

func keptListing(w *workflow.Workflow, name string) string { return keptFile(w.Dir, "lists", name) }

// formerListing is where a listing's last content is, if anywhere.
func formerListing(w *workflow.Workflow, name string) string {
	if _, err := os.Stat(w.DevicePath(name)); err == nil {
		return w.DevicePath(name)
	}
	return keptListing(w, name)
}

// keepListings copies the tables that the run has made, since outputs are often removed. Without
// them the next plan only sees less far, so failures are passed over.
func (w *Work) keepListings() {
	wf := w.ledger.Graph.Workflow
	for _, listing := range wf.Listings {
		if content := w.ledger.Listing(listing.File).Content; !w.ledger.Current(listing.File) || content.Folder || content.Size > largestKept {
			continue
		}
		kept := keptListing(wf, listing.File)
		if text, err := os.ReadFile(wf.DevicePath(listing.File)); err == nil && os.MkdirAll(filepath.Dir(kept), 0o700) == nil {
			_ = os.WriteFile(kept, text, 0o600)
		}
	}
}
