package document

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tierwise/tierwise/internal/base/errlist"
)

const maxWarnings = 10

// report gathers a document's faults and warnings.
type report struct {
	faults, warnings []finding
	recorded         map[findingKey]bool
}

// A findingKey lets a finding be recorded only once, although a step is decoded again for each of its tasks.
type findingKey struct {
	index  uint32
	format string
}

// A finding is a fault or a warning.
type finding struct {
	node  Node
	cause string
}

// Error finds the node's keys only now, because that takes a walk and most findings are only counted.
func (f finding) Error() string {
	place := fmt.Sprintf("%s:%d: ", f.node.doc.path, f.node.Line())
	if keys := f.node.keyPath(); keys != "" {
		place += keys + ": "
	}
	return place + f.cause
}

// Failf records a fault at the node, unless one of this format is there already.
func (n Node) Failf(format string, args ...any) { n.record(&n.doc.faults, format, args...) }

// Warnf records a warning about the node, unless one of this format is there already.
func (n Node) Warnf(format string, args ...any) { n.record(&n.doc.warnings, format, args...) }

func (n Node) record(list *[]finding, format string, args ...any) {
	if n.doc.recorded == nil {
		n.doc.recorded = map[findingKey]bool{}
	}
	key := findingKey{n.index, format}
	if !n.doc.recorded[key] {
		n.doc.recorded[key] = true
		*list = append(*list, finding{n, fmt.Sprintf(format, args...)})
	}
}

func inFileOrder(a, b finding) int { return cmp.Compare(a.node.index, b.node.index) }

// Err returns the faults recorded so far in the file's order, or nil.
func (d *Document) Err() error {
	slices.SortStableFunc(d.faults, inFileOrder)
	var errs errlist.List
	for _, f := range d.faults {
		errs.Add(f)
	}
	return errs.Err()
}

// Warnings returns the first warnings, and a count of the rest.
func (d *Document) Warnings() []string {
	slices.SortStableFunc(d.warnings, inFileOrder)
	var texts []string
	for i, w := range d.warnings {
		if i == maxWarnings {
			return append(texts, fmt.Sprintf("%s: and %d more warnings", d.path, len(d.warnings)-i))
		}
		texts = append(texts, w.Error())
	}
	return texts
}

// keyPath names the keys that lead to the node, such as tasks.mosaic.memory.
func (n Node) keyPath() string {
	var keys []string
	for at := n.doc.Root(); at != n && at.Kind() >= List; {
		if at.Kind() == List {
			for item := range at.Items() {
				at = item
				if n.index < item.next().index {
					break
				}
			}
			continue
		}
		for key, value := range at.Pairs() {
			if n.index < value.next().index {
				keys = append(keys, showKey(key.Raw()))
				at = value
				if key == n {
					at = key
				}
				break
			}
		}
	}
	return strings.Join(keys, ".")
}

func showKey(key string) string {
	odd := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	if key == "" || strings.ContainsFunc(key, odd) {
		return strconv.Quote(key)
	}
	return key
}
