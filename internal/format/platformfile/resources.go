package platformfile

import (
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/resource"
	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/jsonout"
	"github.com/tierwise/tierwise/platform"
)

func decodeResources(node document.Node) (supplies []platform.Supply) {
	for key, value := range node.Entries("amounts by name, such as {gpu: 2}") {
		name := key.Text("a resource's name")
		if name == "" {
			continue
		}
		amount, _ := quantity(value, units.ParseNumber)
		cause := resource.Fault(name, amount)
		if cause != "" {
			key.Failf("%s", cause)
			continue
		}
		supplies = append(supplies, platform.Supply{Name: name, Amount: amount})
	}
	slices.SortFunc(supplies, func(a, b platform.Supply) int { return strings.Compare(a.Name, b.Name) })
	return supplies
}

// decodeSharedResources reads those at the top of the file. Validate also refuses a gpu there, but knows no line.
func decodeSharedResources(node document.Node) []platform.Supply {
	gpu := node.Get(platform.GPU)
	if gpu.Exists() {
		gpu.Failf("%s", resource.SharedGPU)
	}
	return slices.DeleteFunc(decodeResources(node), func(s platform.Supply) bool { return s.Name == platform.GPU })
}

func writeResources(out *jsonout.Writer, supplies []platform.Supply) {
	if len(supplies) == 0 {
		return
	}
	out.Key("resources").Object(func() {
		for _, s := range supplies {
			out.Key(s.Name).Number(s.Amount)
		}
	})
}
