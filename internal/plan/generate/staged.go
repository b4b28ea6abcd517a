package generate

import (
	"math"
	"strconv"
)

// between draws a number whose logarithm is spread evenly.
func (m *maker) between(low, high float64) float64 { return low * math.Pow(high/low, m.dice.Float64()) }

// staged is a pipeline of random stages that scatter, map, pair and gather. As in real pipelines,
// runtimes and sizes differ far more between stages than within one, and some inputs are shared.
func (m *maker) staged() {
	left := func() int { return m.Tasks - len(m.w.Tasks) }
	widest := max(2, int(float64(m.Tasks)/m.between(1.1, 8)))
	var above, earlier []string
	for number := 0; left() > 0; number++ {
		width := widest
		switch toss := m.dice.IntN(10); {
		case above == nil && toss < 4:
			width = 1 + m.dice.IntN(2)*m.dice.IntN(3)
		case len(above) <= 3 && toss < 7 || above == nil:
		case toss < 5 || len(above) <= 3:
			width = len(above)
		case toss < 7:
			width = 1 + m.dice.IntN(len(above)/2)
		default:
			width = 1
		}
		stage := make([]string, min(width, max(1, left()-1)))
		m.stage("stage"+strconv.Itoa(number), stage, above, earlier)
		if len(above) > 1 || earlier == nil {
			earlier = above
		}
		above = stage
	}
}

// stage fills outputs with those of new tasks, which share out the files above and at times earlier ones.
func (m *maker) stage(kind string, outputs, above, earlier []string) {
	seconds := m.Runtime * m.between(0.02, 3)
	bytes := m.Size * m.between(0.001, 5)
	spread := m.between(0.05, 0.9)
	var shared []string
	if above == nil && m.dice.IntN(2) == 0 || m.dice.IntN(6) == 0 {
		shared = append(shared, m.file(kind+".shared", m.Size*m.between(0.05, 100)))
	}
	own := above == nil && (shared == nil || m.dice.IntN(2) == 0)
	pairs := m.dice.IntN(6) == 0
	reach := m.dice.IntN(4) == 0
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
		if reach {
			inputs = append(inputs, part(earlier, i, 0)...)
		}
		if own {
			inputs = append(inputs, m.input())
		}
		outputs[i] = m.task(kind, m.around(seconds, spread), m.around(bytes, spread), inputs...)
	}
}
