package workflow

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"path"
	"path/filepath"
	"strings"
)

// ReservedFolder is the state folder beside a workflow. Inside a task's private folder it holds
// lists and the inputs that come from outside the workflow's folder. No output may lie in it.
const ReservedFolder = ".tierwise"

// AsideFolder holds what was in an output's way. It lies beside the output, so that moving there
// copies nothing, and is hidden, so that wildcards pass it over. Nothing ever removes it.
const AsideFolder = ".set-aside"

// Inside reports whether a cleaned, slash-separated name stays within the workflow's folder.
func Inside(name string) bool {
	return !path.IsAbs(name) && !filepath.IsAbs(name) && name != ".." && !strings.HasPrefix(name, "../")
}

// StagedPath is where a task finds a file within its private folder. That is the file's own name,
// unless it lies outside the workflow's folder; files from one outside folder stay side by side.
// The files of another site keep their whole tree.
func (w *Workflow) StagedPath(name string) string {
	if at, isRemote := w.Remote.Locate(name); isRemote {
		return stagedRemote(at)
	}
	if Inside(name) {
		return name
	}
	sum := sha256.Sum256([]byte(path.Dir(name)))
	return path.Join(ReservedFolder, "outside", hex.EncodeToString(sum[:6]), path.Base(name))
}

// stagedRemote keeps a site's root and its home apart, since one path may exist below both.
func stagedRemote(at Location) string {
	top, rest := "", at.Path
	if below, inHome := strings.CutPrefix(at.Path, "~/"); inHome {
		top, rest = "home", below
	} else if path.IsAbs(at.Path) {
		top = "root"
	}
	return path.Join(ReservedFolder, "remote", url.PathEscape(at.Site), top, path.Clean("/"+rest))
}

// DevicePath is where the named file lies on the device.
func (w *Workflow) DevicePath(name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(w.Dir, filepath.FromSlash(name))
}
