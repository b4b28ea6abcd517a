package container

import (
	"fmt"
	"strings"
	"unicode"
)

// image is what a task names as its container.
type image string

// ValidImage refuses a name that an engine could take for anything but an image.
func ValidImage(name string) error {
	rest := image(name).reference()
	if rest == "" || strings.HasPrefix(rest, "-") || strings.ContainsFunc(name, unicode.IsControl) {
		return fmt.Errorf("container %.200q is not an image; give a name such as python:3.12", name)
	}
	return nil
}

// isFile reports whether the image is a path, and not something to pull.
func (i image) isFile() bool {
	return !strings.Contains(string(i), "://") && strings.HasSuffix(string(i), ".sif")
}

// isOCI reports whether Docker and Podman can use the image.
func (i image) isOCI() bool { return !i.isFile() && !strings.Contains(i.reference(), "://") }

// reference is the name as Docker takes it.
func (i image) reference() string { return strings.TrimPrefix(string(i), "docker://") }

// qualified names the registry that Docker would assume. Podman assumes none, or asks.
func (i image) qualified() string {
	name := i.reference()
	switch first, _, nested := strings.Cut(name, "/"); {
	case !nested:
		return "docker.io/library/" + name
	case first == "localhost" || strings.ContainsAny(first, ".:"):
		return name
	}
	return "docker.io/" + name
}

// uri is the name as Apptainer takes it.
func (i image) uri() string {
	if i.isOCI() {
		return "docker://" + i.reference()
	}
	return string(i)
}
