package workflowfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/resource"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/workflow"
)

// decodeResources leaves out an amount of 0, by which a sheet says that a row needs none.
func (td *taskDecoder) decodeResources(node document.Node) (held []workflow.Resource) {
	td.size.add(node, 2*nameBytes*node.Len())
	for key, value := range node.Entries("amounts by name, such as {gpu: 1}") {
		name := key.Text("a resource's name")
		if name == "" {
			continue
		}
		amount, _ := td.fill.quantity(value, units.ParseNumber)
		cause := resource.Fault(name, amount)
		if cause != "" {
			key.Failf("%s%s", cause, td.fill.inTask())
		} else if amount > 0 {
			held = append(held, workflow.Resource{Name: name, Amount: amount})
		}
	}
	slices.SortFunc(held, func(a, b workflow.Resource) int { return strings.Compare(a.Name, b.Name) })
	return held
}
