//go:build !failpoints

// Package failpoint lets tests crash the program, or fail one of its writes, at a chosen moment.
// It does nothing unless the program is built with the tag "failpoints".
package failpoint

// Step marks a change of state, at which the program may be killed.
func Step(string) {}

// Write comes before each write that must survive, and returns an error if that one is to fail.
func Write(string) error { return nil }
