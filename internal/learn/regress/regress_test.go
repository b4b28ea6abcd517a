package regress_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/test/testenv"
)

func points(xy ...float64) (all []regress.Point) {
	for i := 0; i < len(xy); i += 2 {
		all = append(all, regress.Point{X: xy[i], Y: xy[i+1]})
	}
	return all
}

func near(t *testing.T, name string, got, want, within float64) {
	t.Helper()
	if !(math.Abs(got-want) <= within) {
		t.Errorf("%s is %g, want %g", name, got, want)
	}
}

// The means are 3 and 4, Sxx is 10 and Sxy 6. The residuals are -0.8, 0.6, 1, -0.6 and -0.2, whose
// squares sum to 2.4 of a total 6. So t is 0.6 / √(0.8/10) with 3 degrees of freedom.
func TestAnExampleWorkedOnPaper(t *testing.T) {
	l := regress.Fit(points(1, 2, 2, 4, 3, 5, 4, 4, 5, 5))
	near(t, "a", l.A, 2.2, 1e-12)
	near(t, "b", l.B, 0.6, 1e-12)
	near(t, "RMSE", l.RMSE, math.Sqrt(2.4/5), 1e-12)
	near(t, "R²", l.R2, 0.6, 1e-12)
	// With 3 degrees of freedom, the tails beyond ±t hold 1 - 2/π (θ + sin θ cos θ), where tan θ = t/√3.
	theta := math.Atan(0.6 / math.Sqrt(0.08) / math.Sqrt(3))
	near(t, "p", l.P, 1-2/math.Pi*(theta+math.Sin(theta)*math.Cos(theta)), 1e-9)
	// At 6: 5.8 ± 3.1824 × √(0.8 × (1 + 1/5 + 9/10)).
	low, high := l.Interval(6, 0.95)
	near(t, "low", low, 1.6751, 1e-4)
	near(t, "high", high, 9.9249, 1e-4)
}

// The first of Anscombe's four sets (The American Statistician, 1973).
func TestAnscombesPublishedFigures(t *testing.T) {
	l := regress.Fit(points(
		10, 8.04, 8, 6.95, 13, 7.58, 9, 8.81, 11, 8.33, 14, 9.96,
		6, 7.24, 4, 4.26, 12, 10.84, 7, 4.82, 5, 5.68,
	))
	near(t, "a", l.A, 3.0001, 1e-4)
	near(t, "b", l.B, 0.5001, 1e-4)
	near(t, "R²", l.R2, 0.6665, 1e-4)
	near(t, "p", l.P, 0.00217, 1e-5)
	scatter, _ := l.Errors(9)
	near(t, "the standard error", scatter, 1.237, 1e-3)
}

func TestIntervalsHoldAsOftenAsTheySay(t *testing.T) {
	random, inside := rand.New(rand.NewPCG(1, 1)), 0
	draw := func(x float64) regress.Point { return regress.Point{X: x, Y: 50 + 2*x + 3*random.NormFloat64()} }
	const trials = 4000
	for range trials {
		low, high := regress.Fit([]regress.Point{draw(1), draw(2), draw(4), draw(7), draw(9)}).Interval(12, 0.9)
		if y := draw(12).Y; low <= y && y <= high {
			inside++
		}
	}
	near(t, "the share inside", float64(inside)/trials, 0.9, 0.015)
}

func TestRobustFits(t *testing.T) {
	for _, c := range []struct {
		name     string
		points   []regress.Point
		x, want  float64
		outliers int
	}{
		{"none", nil, 5, 0, 0},
		{"one sample", points(100, 7), 100, 7, 0},
		{"equal sizes", points(100, 6, 100, 8, 100, 7), 900, 7, 0},
		{"nearly equal sizes", points(1000, 6, 1001, 8), 5000, 7, 0},
		{"a falling line", points(1, 9, 2, 7, 3, 5), 100, 7, 0},
		{"two points that aim below zero", points(10, 1, 20, 12), 2, 1, 0},
		{"an outlier", points(1, 3, 2, 5, 3, 700, 4, 9, 5, 11, 6, 13), 10, 21, 1},
		{"an outlier at the far end", points(1, 3, 2, 5, 3, 7, 4, 9, 50, 9000), 10, 21, 1},
		{"an outlier among equal sizes", points(5, 2, 5, 2, 5, 90, 5, 2, 5, 2), 5, 2, 1},
		{"two kinds under one name", points(5, 1, 5, 1, 5, 1, 5, 1, 5, 10, 5, 10), 5, 4, 0},
	} {
		l := regress.Robust(c.points)
		near(t, c.name, l.At(c.x), c.want, 1e-9)
		if l.Outliers != c.outliers {
			t.Errorf("%s: %d outliers, want %d", c.name, l.Outliers, c.outliers)
		}
	}
}

func TestPredictionsAreFiniteAndNeverNegative(t *testing.T) {
	testenv.SeedProperties(t)
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(0, 1e12), rapid.SampledFrom([]float64{0, 1, 1e6}))
		l := regress.Robust(rapid.SliceOfN(rapid.Custom(func(t *rapid.T) regress.Point {
			return regress.Point{X: math.Round(value.Draw(t, "x")), Y: value.Draw(t, "y")}
		}), 1, 20).Draw(t, "points"))
		x := value.Draw(t, "at")
		low, high := l.Interval(x, 0.9)
		y := l.At(x)
		badPrediction := !(y >= 0) || math.IsInf(y, 0)
		badInterval := low < 0 || low > y || high < y
		badStatistics := l.P < 0 || l.P > 1 || l.R2 < 0 || l.R2 > 1
		if badPrediction || badInterval || badStatistics {
			t.Fatalf("%+v gives %g, from %g to %g", l, y, low, high)
		}
	})
}
