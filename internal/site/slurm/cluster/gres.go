package cluster

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// gresOptions are a site's options for sbatch, with what they say of GPUs taken apart. Of two --gres, sbatch
// keeps only the last.
type gresOptions struct {
	// model is the type of GPU that they ask for, or "" for any.
	model string
	// otherGres are their generic resources that are no GPUs.
	otherGres []string
	// withGPUs are the options that sbatch takes only from a job with GPUs, and rest are those that are left.
	withGPUs, rest []string
}

var (
	gpuCountOptions = []string{"--gpus", "-G", "--gpus-per-node", "--gpus-per-task", "--gpus-per-socket"}
	perGPUOptions   = []string{"--mem-per-gpu", "--gpu-bind", "--gpu-freq"}

	// gresCount is a count, as in 2 or 4K.
	gresCount = regexp.MustCompile(`^[0-9]+[KMGTPkmgtp]?$`)
	// gresSockets is what sinfo adds to a resource, as in (S:0,2).
	gresSockets = regexp.MustCompile(`\([^)]*\)`)
)

func splitGres(options []string) (g gresOptions) {
	for len(options) > 0 {
		option := options[0]
		options = options[1:]
		name, value, hasValue := strings.Cut(option, "=")
		if short, ok := strings.CutPrefix(option, "-G"); ok {
			name, value, hasValue = "-G", short, short != ""
		}
		if name != "--gres" && !slices.Contains(gpuCountOptions, name) && !slices.Contains(perGPUOptions, name) {
			g.rest = append(g.rest, option)
			continue
		}
		if !hasValue && len(options) > 0 {
			value, options = options[0], options[1:]
		}
		g.add(name, value)
	}
	return g
}

func (g *gresOptions) add(name, value string) {
	if slices.Contains(perGPUOptions, name) {
		g.withGPUs = append(g.withGPUs, name+"="+value)
		return
	}
	for entry := range strings.SplitSeq(value, ",") {
		if name != "--gres" {
			entry = "gpu:" + entry
		}
		if model, _, isGPU := parseGPUs(entry); isGPU {
			g.model = cmp.Or(g.model, model)
		} else if !strings.EqualFold(entry, "none") {
			g.otherGres = append(g.otherGres, entry)
		}
	}
}

// asking returns the options of a job with so many GPUs.
func (g gresOptions) asking(gpus int) (options []string) {
	gres := slices.Clone(g.otherGres)
	if gpus > 0 {
		gres = append(gres, fmt.Sprint(strings.TrimSuffix("gpu:"+g.model, ":"), ":", gpus))
		options = slices.Clone(g.withGPUs)
	}
	if len(gres) > 0 {
		options = append(options, "--gres="+strings.Join(gres, ","))
	}
	return append(options, g.rest...)
}

// parseGPUs reads gpu[:model][:count].
func parseGPUs(entry string) (model string, count int, isGPU bool) {
	fields := strings.Split(entry, ":")
	if fields[0] != "gpu" {
		return "", 0, false
	}
	fields, count = fields[1:], 1
	if last := len(fields) - 1; last >= 0 && gresCount.MatchString(fields[last]) {
		fields, count = fields[:last], int(number(fields[last]))
	}
	if len(fields) > 0 {
		model = fields[0]
	}
	return model, count, true
}

// countGPUs adds up the GPUs of one model, or of any if that is "", in what sinfo says of a node.
func countGPUs(gres, wanted string) (total int) {
	for entry := range strings.SplitSeq(gresSockets.ReplaceAllString(gres, ""), ",") {
		model, count, _ := parseGPUs(entry)
		if wanted == "" || model == wanted {
			total += count
		}
	}
	return total
}
