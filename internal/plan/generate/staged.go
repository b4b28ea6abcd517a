package generate

import (
	"math"
	"strconv"
)

// between draws a number whose logarithm is spread evenly.
func (g *generator) between(low, high float64) float64 {
	return low * math.Pow(high/low, g.rng.Float64())
}

// staged is a pipeline of random stages that scatter, map, pair and gather. As in real pipelines,
// runtimes and sizes differ far more between stages than within one, and some inputs are shared.
func (g *generator) staged() {
	left := func() int { return g.Tasks - len(g.w.Tasks) }
	widest := max(2, int(float64(g.Tasks)/g.between(1.1, 8)))
	var above, earlier []string
	for number := 0; left() > 0; number++ {
		width := widest
		draw := g.rng.IntN(10)
		switch {
		case above == nil && draw < 4:
			width = 1 + g.rng.IntN(2)*g.rng.IntN(3)
		case len(above) <= 3 && draw < 7 || above == nil:
		case draw < 5 || len(above) <= 3:
			width = len(above)
		case draw < 7:
			width = 1 + g.rng.IntN(len(above)/2)
		default:
			width = 1
		}
		stage := make([]string, min(width, max(1, left()-1)))
		g.stage("stage"+strconv.Itoa(number), stage, above, earlier)
		if len(above) > 1 || earlier == nil {
			earlier = above
		}
		above = stage
	}
}

// stage fills outputs with those of new tasks, which share out the files above and at times earlier ones.
func (g *generator) stage(kind string, outputs, above, earlier []string) {
	seconds := g.Runtime * g.between(0.02, 3)
	bytes := g.Size * g.between(0.001, 5)
	spread := g.between(0.05, 0.9)
	var shared []string
	if above == nil && g.rng.IntN(2) == 0 || g.rng.IntN(6) == 0 {
		shared = append(shared, g.file(kind+".shared", g.Size*g.between(0.05, 100)))
	}
	own := above == nil && (shared == nil || g.rng.IntN(2) == 0)
	pairs := g.rng.IntN(6) == 0
	readsEarlier := g.rng.IntN(4) == 0
	part := func(files []string, i, extra int) []string {
		from := i * len(files) / len(outputs)
		return files[from:min(len(files), max(from+1, (i+1)*len(files)/len(outputs))+extra)]
	}
	for i := range outputs {
		inputs := append([]string(nil), shared...)
		if pairs {
			inputs = append(inputs, part(above, i, 1)...)
		} else {
			inputs = append(inputs, part(above, i, 0)...)
		}
		if readsEarlier {
			inputs = append(inputs, part(earlier, i, 0)...)
		}
		if own {
			inputs = append(inputs, g.input())
		}
		outputs[i] = g.task(kind, g.around(seconds, spread), g.around(bytes, spread), inputs...)
	}
}
