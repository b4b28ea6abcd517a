// Package sitetest is the conformance suite of every kind of site. It drives a site through a
// fleet, as a run does, and expects it to be on this machine. A new kind of site needs only a test that
// calls Run; what is asked of it follows from its capabilities. One on which the user has files also
// calls RunDisk.
package sitetest

import (
	"testing"

	"github.com/tierwise/tierwise/platform"
)

// deviceOnly is a variable of the user's that no job names.
const deviceOnly = "SITETEST_DEVICE_ONLY"

// Options say what a site works with, and where it may differ from the others.
type Options struct {
	// Store is used in place of a local one. One on S3 must come from minio.Start.
	Store platform.Site
	// Dirs are further folders in which the site keeps files.
	Dirs []string
	// Slots is how many jobs the site can run at once; 0 means any number.
	Slots int
}

// Run holds a site to the contract. The test binary must call ServeIfWorker.
func Run(t *testing.T, spec platform.Site) { RunWith(t, spec, Options{}) }

// RunWith is Run with options.
func RunWith(t *testing.T, spec platform.Site, options Options) {
	t.Setenv(deviceOnly, "from the device")
	t.Setenv("LC_ALL", "POSIX")
	t.Setenv("TZ", "JST-9")
	s := &subject{spec: spec, Options: options, state: t.TempDir(), holder: spec.Name}
	if s.Store.Kind == "" {
		s.Store = Local("store", platform.Store)
	}
	switch {
	case spec.IsDevice():
		s.spec.Name = "device"
		s.holder = "device"
	case !spec.KeepsFiles():
		s.holder = s.Store.Name
	}
	s.fleet = rig{t, s}.another()
	for _, test := range []struct {
		name string
		run  func(rig)
	}{
		{"awkward names", awkwardNames},
		{"large and empty files", largeAndEmptyFiles},
		{"large job", largeJob},
		{"executable bits", executableBits},
		{"folders", folders},
		{"folder output", folderOutput},
		{"nested paths", nestedPaths},
		{"private folder", privateFolder},
		{"inputs are copies", inputsAreCopies},
		{"linked outputs", linkedOutputs},
		{"crosses once", crossesOnce},
		{"corrupt data", corruptData},
		{"corrupt folder", corruptFolder},
		{"changed input", changedInput},
		{"missing input", missingInput},
		{"malformed jobs", malformedJobs},
		{"failures", failures},
		{"long script and output", longScriptAndOutput},
		{"environment", environment},
		{"every part must succeed", everyPartMustSucceed},
		{"one locale", oneLocale},
		{"attributes", attributes},
		{"unfinished outputs", unfinishedOutputs},
		{"task log", taskLog},
		{"run by hand", runByHand},
		{"background writers", backgroundWriters},
		{"background process", backgroundProcess},
		{"timeout", timeout},
		{"cancel", cancel},
		{"cancel whole tree", cancelWholeTree},
		{"concurrency", concurrency},
		{"unknown jobs", unknownJobs},
		{"adoption", adoption},
		{"cancel from elsewhere", cancelFromElsewhere},
		{"logs", logs},
		{"purge", purging},
		// This one ends the fleet, so it comes last.
		{"close", closing},
	} {
		t.Run(test.name, func(t *testing.T) { test.run(rig{t, s}) })
	}
}
