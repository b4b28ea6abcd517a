package probe

import (
	"math"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise/internal/format/platformfile"
	"github.com/tierwise/tierwise/platform"
)

// clearlySlower is the share of a rate below which another is not just a poorer reading of it.
const clearlySlower = 0.8

// Settings turns findings into values for the platform's file. stated reports whether the file has
// a key for a site, and programs are those that were looked for.
func (f *Findings) Settings(p *platform.Platform, programs []string, stated func(site, key string) bool) (settings []platformfile.Setting) {
	for _, found := range f.Sites {
		spec := p.Site(found.Name)
		set := func(key string, value *float64, show func(float64) string) {
			if value != nil {
				settings = append(settings, platformfile.Setting{Site: spec.Name, Key: key, Value: show(*value)})
			}
		}
		// Stated cores and memory may be a share that the user has chosen.
		if !stated(spec.Name, "cores") {
			set("cores", found.Cores, number)
		}
		if !stated(spec.Name, "memory") {
			set("memory", found.Memory, func(bytes float64) string { return strconv.Itoa(int(bytes/(1<<20))) + "MiB" })
		}
		set("speed", found.Speed, number)
		set("startup", found.Startup, duration)
		set("boot", found.Boot, duration)
		// An instance that was still warm says nothing of a cold one.
		if found.ColdStart != nil && *found.ColdStart > spec.ColdStart/10 {
			set("cold_start", found.ColdStart, duration)
		}
		set("latency", found.Latency, duration)
		set("up", f.rate(p, spec, spec.Up, func(l Line) (string, string) { return l.From, l.To }), Rate)
		set("down", f.rate(p, spec, spec.Down, func(l Line) (string, string) { return l.To, l.From }), Rate)
		if found.Lacks != nil {
			lacks := append(slices.DeleteFunc(slices.Clone(spec.Lacks), func(name string) bool { return slices.Contains(programs, name) }), found.Lacks...)
			if !slices.Equal(lacks, spec.Lacks) {
				settings = append(settings, platformfile.Setting{Site: spec.Name, Key: "lacks", List: append([]string{}, lacks...)})
			}
		}
	}
	if f.Power != nil {
		settings = append(settings, f.Power.settings(p.Only(platform.Device), stated)...)
	}
	return settings
}

// rate decides what the lines say of one direction of a site, whose end of each is near. A line
// shows only the slower of its two ends. The best line is taken for the device's own and for a
// function's; for another site, only where the far end is known to do better, or is itself remote.
func (f *Findings) rate(p *platform.Platform, spec *platform.Site, stated float64, ends func(Line) (near, far string)) *float64 {
	best, shown := 0.0, false
	for _, l := range f.Lines {
		near, farName := ends(l)
		far := p.Site(farName)
		// A stand-in says nothing of a real network, nor a line of its own of either end.
		if near != spec.Name || far.Reach.Local && !spec.Reach.Local || p.Link(near, farName) != nil {
			continue
		}
		best = max(best, l.Rate)
		switch spec.Kind {
		case platform.Device, platform.Function:
			shown = true
		case platform.VM:
			shown = shown || far.Kind != platform.Device || spec.Reach.Local || slices.ContainsFunc(f.Lines, func(other Line) bool {
				otherNear, otherFar := ends(other)
				return otherFar == farName && !p.Site(otherNear).Reach.Local && l.Rate < clearlySlower*other.Rate
			})
		}
	}
	if shown || best > stated {
		return &best
	}
	return nil
}

// number keeps three digits, which is more than a probe can vouch for.
func number(x float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func duration(seconds float64) string {
	if seconds >= 1 {
		return number(seconds) + "s"
	}
	return number(math.Round(seconds*1e4)/10) + "ms"
}

// Rate writes bytes a second as networks are rated.
func Rate(bytes float64) string {
	if bytes*8 >= 1e9 {
		return number(bytes*8/1e9) + "Gbit/s"
	}
	return number(bytes*8/1e6) + "Mbit/s"
}
