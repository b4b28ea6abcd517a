// Package pack holds what the ways of packaging the function worker share.
package pack

import (
	"fmt"
	"path/filepath"
	"regexp"

	"mvdan.cc/sh/v3/syntax"
)

// Package is what was made, and how to put it to use.
type Package struct {
	// Files are the paths written.
	Files []string `json:"files"`
	// Image is the name by which an image is deployed, and Digest is that of its manifest.
	Image  string `json:"image,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Warnings are reasons why tasks may not run as expected.
	Warnings []string `json:"-"`
	// Guide is the commands that deploy the package, and its lines for the platform file.
	Guide string `json:"-"`
}

// validName suits a stack, a Lambda function, a Knative service and a Google service account alike.
var validName = regexp.MustCompile(`^[a-z][-a-z0-9]{0,22}[a-z0-9]$`)

// CheckName says whether a function can be deployed under a name.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%q cannot name a function; "+
			"use 2 to 24 lower-case letters, digits and inner hyphens, starting with a letter", name)
	}
	return nil
}

// Word is text as one word of a shell command, for a user to paste.
func Word(text string) string {
	// Bash can spell every character but NUL, which no path or argument holds.
	word, _ := syntax.Quote(text, syntax.LangBash)
	return word
}

// PathWord is a path as a word that is taken for no option, and is not looked up in CDPATH.
func PathWord(path string) string {
	path = filepath.Clean(path)
	if filepath.IsLocal(path) && path != "." {
		path = "./" + path
	}
	return Word(path)
}
