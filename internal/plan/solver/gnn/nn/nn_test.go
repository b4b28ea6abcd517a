package nn

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas32"
)

func draw[F Float](rng *rand.Rand, rows, cols int) *Matrix[F] {
	m := &Matrix[F]{}
	m.Resize(rows, cols)
	for i := range m.Data {
		m.Data[i] = F(rng.NormFloat64())
	}
	return m
}

// diamond has the edges 0-1, 0-2, 1-3 and 2-3, and node 4 alone.
func diamond() *Graph {
	parents := [][]int32{nil, {0}, {0}, {1, 2}, nil}
	children := [][]int32{{1, 2}, {3}, {3}, nil, nil}
	return NewGraph(5, func(n int32) []int32 { return parents[n] }, func(n int32) []int32 { return children[n] })
}

// checkGradient compares a gradient with central differences of loss in each of values.
func checkGradient(t *testing.T, what string, values, gradient []float64, loss func() float64) {
	t.Helper()
	const step = 1e-6
	if !slices.ContainsFunc(gradient, func(g float64) bool { return math.Abs(g) > 1e-3 }) {
		t.Fatalf("%s: the gradient is all but 0", what)
	}
	for i, v := range values {
		values[i] = v + step
		above := loss()
		values[i] = v - step
		want := (above - loss()) / (2 * step)
		values[i] = v
		if math.Abs(gradient[i]-want) > 1e-6 {
			t.Errorf("%s %d: the gradient is %g, and differences give %g", what, i, gradient[i], want)
		}
	}
}

func TestEveryLayersGradient(t *testing.T) {
	for _, kinds := range [][]Kind{
		{Linear}, {Rectified}, {Convolution}, {Convolution, Convolution, Rectified, Linear},
	} {
		t.Run(fmt.Sprintf("%d", kinds), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, 2))
			var layout Layout
			for i, kind := range kinds {
				layout.Add(kind, 3+i, 4+i)
			}
			stack := NewStack[float64](layout.layers...)
			weights := draw[float64](rng, 1, layout.Size).Data
			x := draw[float64](rng, 5, 3)
			blame := draw[float64](rng, 1, 3+len(kinds)).Data
			loss := func() (sum float64) { // through Pool, so that it is checked too
				y := stack.Forward(weights, *x, diamond())
				for i, mean := range Pool(&y) {
					sum += blame[i] * mean
				}
				return sum + y.Data[1]
			}
			loss()
			var dy Matrix[float64]
			dy.Zero(5, len(blame))
			Unpool(&dy, blame)
			dy.Data[1]++
			gradient := make([]float64, layout.Size)
			dx := slices.Clone(stack.Backward(weights, gradient, dy, true).Data)
			checkGradient(t, "weight", weights, gradient, loss)
			checkGradient(t, "input", x.Data, dx, loss)
		})
	}
}

func TestReinforceGradient(t *testing.T) {
	logits := []float64{0.3, -1, 2, 0}
	gradient := slices.Clone(logits)
	Reinforce(gradient, 1, 0.7, 0.2)
	checkGradient(t, "logit", logits, gradient, func() float64 { return Reinforce(slices.Clone(logits), 1, 0.7, 0.2) })
	if entropy := Softmax([]float64{5, 5, 5, 5}); math.Abs(entropy-math.Log(4)) > 1e-12 {
		t.Errorf("four equal choices have an entropy of %g", entropy)
	}
}

func TestPropagateNormalisesByBothDegrees(t *testing.T) {
	parents := [][]int32{nil, {0}, {0}}
	children := [][]int32{{1, 2}, nil, nil}
	g := NewGraph(3, func(n int32) []int32 { return parents[n] }, func(n int32) []int32 { return children[n] })
	var y Matrix[float64]
	Propagate(g, &y, &Matrix[float64]{3, 1, []float64{3, 2, 4}})
	for i, want := range []float64{1 + 6/math.Sqrt(6), 1 + 3/math.Sqrt(6), 2 + 3/math.Sqrt(6)} {
		if math.Abs(y.Data[i]-want) > 1e-12 {
			t.Errorf("node %d has %g, not %g", i, y.Data[i], want)
		}
	}
}

func general(m *Matrix[float32]) blas32.General {
	return blas32.General{Rows: m.Rows, Cols: m.Cols, Stride: m.Cols, Data: m.Data}
}

func TestProductsEqualThePortableOneExactlyAndGonumsClosely(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		m, n, k := 1+rng.IntN(20), 1+rng.IntN(70), 1+rng.IntN(300)
		if trial < 2 {
			m, n, k = 2501, 67, 64 // large enough to be shared among cores
		}
		c := draw[float32](rng, m, n)
		a := draw[float32](rng, m, k)
		b := draw[float32](rng, k, n)
		portable := Matrix[float32]{m, n, slices.Clone(c.Data)}
		gonum := Matrix[float32]{m, n, slices.Clone(c.Data)}
		if trial%2 == 0 {
			MulAdd(c, a, b)
			portableProduct(portable, factor[float32]{a.Data, k, 1}, *b, 0)
			blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, general(a), general(b), 1, general(&gonum))
		} else {
			a.Rows, a.Cols = k, m
			MulAddTransposed(c, a, b)
			portableProduct(portable, factor[float32]{a.Data, 1, m}, *b, 0)
			blas32.Gemm(blas.Trans, blas.NoTrans, 1, general(a), general(b), 1, general(&gonum))
		}
		for i, got := range c.Data {
			if got != portable.Data[i] || math.Abs(float64(got-gonum.Data[i])) > 1e-3 {
				t.Fatalf("%d×%d×%d, element %d: %g, portably %g, and by gonum %g",
					m, n, k, i, got, portable.Data[i], gonum.Data[i])
			}
		}
	}
}

func TestVectorsAreDoneToTheLastValue(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for n := range 40 {
		x := draw[float32](rng, 1, n).Data
		y := draw[float32](rng, 1, n).Data
		sum, gated := slices.Clone(x), slices.Clone(x)
		AddScaled(sum, 0.3, y)
		Gate(gated, y)
		for i := range n {
			if sum[i] != x[i]+float32(0.3*y[i]) || (gated[i] == x[i]) != (y[i] > 0) || (gated[i] == 0) == (y[i] > 0) {
				t.Fatalf("value %d of %d: %g and %g give the sum %g, and %g gated", i, n, x[i], y[i], sum[i], gated[i])
			}
		}
	}
}

func TestAdamFindsTheFootOfABowl(t *testing.T) {
	var a Adam
	x := []float32{3, -2}
	for range 2000 {
		a.Step(x, []float32{x[0] - 1, 100 * x[1]}, 0.01)
	}
	a.Step(x, []float32{float32(math.NaN()), 0}, 0.01)
	if !(math.Abs(float64(x[0]-1)) < 0.05 && math.Abs(float64(x[1])) < 0.05) {
		t.Errorf("it ends at %v", x)
	}
}

func BenchmarkProduct(b *testing.B) {
	for _, rows := range []int{8, 1000, 20000} {
		rng := rand.New(rand.NewPCG(1, 1))
		c := draw[float32](rng, rows, 64)
		x := draw[float32](rng, rows, 64)
		w := draw[float32](rng, 64, 64)
		for _, way := range []struct {
			name string
			run  func()
		}{
			{"ours", func() { MulAdd(c, x, w) }},
			{"portable", func() { portableProduct(*c, factor[float32]{x.Data, 64, 1}, *w, 0) }},
			{"gonum", func() { blas32.Gemm(blas.NoTrans, blas.NoTrans, 1, general(x), general(w), 1, general(c)) }},
		} {
			b.Run(fmt.Sprint(rows, "/", way.name), func(b *testing.B) {
				for b.Loop() {
					way.run()
				}
				b.ReportMetric(2*64*64*float64(rows*b.N)/b.Elapsed().Seconds()/1e9, "GFLOP/s")
			})
		}
	}
}
