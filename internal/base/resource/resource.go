// Package resource holds the rules for a named resource, which are the same for what a task asks for and
// for what a site offers.
package resource

import (
	"fmt"
	"math"
	"strings"
)

// GPU is the resource of which a task is given devices of its own.
const GPU = "gpu"

// SharedGPU is what is wrong with GPUs among the resources that all sites draw on.
const SharedGPU = "a gpu is in one machine, so sites cannot share it; move it to the resources of its site"

// Fault says what is wrong with an amount of a resource, and how to cure it. It returns "" if nothing is.
func Fault(name string, amount float64) string {
	switch lower := strings.ToLower(name); {
	case name == "":
		return "a resource has no name; give it one, such as gpu"
	case lower == "cores" || lower == "memory":
		return fmt.Sprintf("%s is a key of its own; move it out of resources", lower)
	case name != GPU && (lower == GPU || lower == GPU+"s"):
		return fmt.Sprintf("tasks are given devices of their own only under the name %s; write that for %s", GPU, name)
	case !(amount >= 0) || math.IsInf(amount, 1):
		return fmt.Sprintf("the amount of %s must be finite and not negative", name)
	case name == GPU && amount != math.Trunc(amount):
		return fmt.Sprintf("a task gets whole devices, so %s cannot be %g; give a whole number, "+
			"or count shares of a device under another name, such as gpu_share", GPU, amount)
	}
	return ""
}
