package wfformat

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"github.com/tierwise/tierwise/internal/base/units"
	"github.com/tierwise/tierwise/internal/format/document"
	"github.com/tierwise/tierwise/internal/format/jsonout"
	"github.com/tierwise/tierwise/workflow"
)

// extension is the key under which a trace, a task or a file has what WfFormat has no place for.
// In a trace that has it, # and two hex digits in an id stand for a byte.
const extension = "tierwise"

// The characters that the schema allows in ids, besides letters, digits and #.
const inTaskIDs, inFileIDs = "-_.", "-_./:"

func escape(id, allowed string) string {
	var text strings.Builder
	for _, c := range []byte(id) {
		if 'a' <= c|0x20 && c|0x20 <= 'z' || '0' <= c && c <= '9' || strings.IndexByte(allowed, c) >= 0 {
			text.WriteByte(c)
		} else {
			fmt.Fprintf(&text, "#%02X", c)
		}
	}
	return text.String()
}

func unescape(id string) string {
	if plain, err := url.PathUnescape(strings.ReplaceAll(id, "#", "%")); err == nil {
		return plain
	}
	return id
}

func unescapeAll(ids []string) {
	for i := range ids {
		ids[i] = unescape(ids[i])
	}
}

func decodeExtension(own, specification document.Node, w *workflow.Workflow) {
	own.Get("version").CheckVersion(1)
	if results := own.Get("results"); results.Exists() {
		w.Results = append([]string{}, results.Texts("a file's name")...)
	}
	w.Machines = int(own.Get("machines").Quantity(document.ParseMachines))
	i := 0
	for node := range array(specification.Get("tasks")).Items() {
		t := &w.Tasks[i]
		i++
		t.ID = unescape(t.ID)
		for _, ids := range [][]string{t.Inputs, t.Outputs, t.After} {
			unescapeAll(ids)
		}
		decodeTaskExtension(node.Get(extension), t)
	}
	extended := map[string]document.Node{}
	for node := range array(specification.Get("files")).Items() {
		if own := node.Get(extension); own.Exists() {
			extended[node.Get("id").Raw()] = own
		}
	}
	for i := range w.Files {
		f := &w.Files[i]
		own := extended[f.Name]
		f.Name = unescape(f.Name)
		if own.Get("at").Exists() {
			f.At = own.Get("at").Texts("a site's name")
		}
		if own.Get("deliver").Exists() {
			f.Deliver = own.Get("deliver").Text("a site's name")
		}
		if own.Get("size").Exists() {
			f.Size = new(own.Get("size").Quantity(units.ParseNumber))
		}
	}
}

func decodeTaskExtension(own document.Node, t *workflow.Task) {
	for key, value := range own.Entries("an object") {
		switch key.Raw() {
		case "kind":
			t.Kind = value.Text("a word")
		case "cores":
			t.Cores = value.Quantity(units.ParseNumber)
		case "runtime_on":
			for site, seconds := range value.Entries("a map from sites to runtimes") {
				on := workflow.SiteRuntime{Site: site.Raw(), Seconds: seconds.Quantity(units.ParseNumber)}
				t.RuntimeOn = append(t.RuntimeOn, on)
			}
		case "resources":
			for name, amount := range value.Entries("amounts by name") {
				held := workflow.Resource{Name: name.Raw(), Amount: amount.Quantity(units.ParseNumber)}
				t.Resources = append(t.Resources, held)
			}
			slices.SortFunc(t.Resources, func(a, b workflow.Resource) int { return strings.Compare(a.Name, b.Name) })
		case "runtime_is_mean":
			isMean := value.Bool()
			if isMean {
				t.Runtime = nil
			}
		case "after":
			t.After = value.Texts("a task's id")
		case "where":
			t.Where = value.Texts("a site's name or kind")
		case "same_site_as":
			t.SameSiteAs = value.Text("a task's id")
		case "private":
			t.Private = value.Bool()
		case "temp":
			t.Temp = value.Bool()
		default:
			key.Failf("unknown key; upgrade tierwise")
		}
	}
}

// writeTaskExtension writes what WfFormat cannot say of a task, if there is any. The name is the task's
// in the trace. ownAfter is set when a reader could not work out its After list from its parents.
func writeTaskExtension(out *jsonout.Writer, t *workflow.Task, name string, ownAfter bool) {
	fitsWfFormat := kindOf(name) == t.KindName() && t.MaxCores() >= 1 && len(t.RuntimeOn) == 0 && !ownAfter
	runsAnywhere := len(t.Where) == 0 && t.SameSiteAs == "" && !t.Private && len(t.Resources) == 0
	if fitsWfFormat && runsAnywhere && !t.Temp {
		return
	}
	out.Key(extension).Object(func() {
		out.StringUnless("kind", t.KindName(), kindOf(name))
		out.NumberUnless("cores", min(1, t.MaxCores()), 1)
		if len(t.RuntimeOn) > 0 {
			out.Flag("runtime_is_mean", t.Runtime == nil)
			out.Key("runtime_on").Object(func() {
				for _, on := range t.RuntimeOn {
					out.Key(on.Site).Number(on.Seconds)
				}
			})
		}
		if len(t.Resources) > 0 {
			out.Key("resources").Object(func() {
				for _, r := range t.Resources {
					out.Key(r.Name).Number(r.Amount)
				}
			})
		}
		if ownAfter {
			out.Key("after").Strings(t.After)
		}
		if len(t.Where) > 0 {
			out.Key("where").Strings(t.Where)
		}
		out.StringUnless("same_site_as", t.SameSiteAs, "")
		out.Flag("private", t.Private)
		out.Flag("temp", t.Temp)
	})
}

func writeFileExtension(out *jsonout.Writer, f *workflow.Node) {
	// A remote name says by itself where the file is and where it ends.
	hasAt := f.At != nil && !slices.Equal(f.At, []string{f.Home})
	if !hasAt && f.Deliver == f.Home && f.Size == math.Round(f.Size) {
		return
	}
	out.Key(extension).Object(func() {
		out.NumberUnless("size", f.Size, math.Round(f.Size))
		if hasAt {
			out.Key("at").Strings(f.At)
		}
		out.StringUnless("deliver", f.Deliver, f.Home)
	})
}
