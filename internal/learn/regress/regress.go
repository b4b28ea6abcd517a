// Package regress fits y = a + b × x by least squares, and says how far the fit can be trusted.
package regress

import (
	"math"

	"gonum.org/v1/gonum/stat/distuv"
)

// Point is one measurement.
type Point struct{ X, Y float64 }

// Line is a fit. A statistic that the points cannot give is NaN.
type Line struct {
	A, B float64
	// N counts the points that were fitted, and Outliers those that were left out.
	N, Outliers int
	// RMSE is the root of the mean squared residual. R2 is the share of the variance that the line
	// explains, and P the two-sided p-value of its slope.
	RMSE, R2, P float64

	// freedom is N less the number of fitted terms, and sigma the residuals' standard error.
	freedom int
	sigma   float64
	// The slope turns about pivot, whose height is as sure as the mean of so many points. sxx is
	// the sum of squared distances from it, or +Inf for a line whose slope was not fitted.
	pivot, points, sxx float64
}

// Fit is ordinary least squares. Where all X are equal, the line is flat.
func Fit(points []Point) Line {
	meanX, meanY := means(points)
	var sxx, sxy float64
	for _, p := range points {
		sxx += (p.X - meanX) * (p.X - meanX)
		sxy += (p.X - meanX) * (p.Y - meanY)
	}
	if !(sxx > 1e-18*meanX*meanX*float64(len(points))) {
		return flat(points)
	}
	l := Line{B: sxy / sxx, A: meanY - sxy/sxx*meanX, pivot: meanX, points: float64(len(points)), sxx: sxx}
	return l.withStatistics(points, 2)
}

// flat is the mean.
func flat(points []Point) Line {
	_, meanY := means(points)
	return Line{A: meanY, points: float64(len(points)), sxx: math.Inf(1)}.withStatistics(points, 1)
}

// proportional is the line through the origin.
func proportional(points []Point) Line {
	var sxx, sxy float64
	for _, p := range points {
		sxx += p.X * p.X
		sxy += p.X * p.Y
	}
	return Line{B: sxy / sxx, points: math.Inf(1), sxx: sxx}.withStatistics(points, 1)
}

// means sums in a fixed order. gonum's stat.Mean does not, and its last digits would reach the plans.
func means(points []Point) (x, y float64) {
	for _, p := range points {
		x += p.X
		y += p.Y
	}
	n := float64(max(1, len(points)))
	return x / n, y / n
}

// withStatistics adds the statistics to a line with so many fitted terms.
func (l Line) withStatistics(points []Point, terms int) Line {
	_, meanY := means(points)
	var unexplained, total float64
	for _, p := range points {
		residual := p.Y - l.A - l.B*p.X
		unexplained += residual * residual
		total += (p.Y - meanY) * (p.Y - meanY)
	}
	l.N = len(points)
	l.freedom = len(points) - terms
	l.RMSE = math.Sqrt(unexplained / float64(l.N))
	l.R2 = math.NaN()
	l.P = math.NaN()
	l.sigma = math.NaN()
	if l.freedom < 1 {
		return l
	}
	l.sigma = math.Sqrt(unexplained / float64(l.freedom))
	if total > 1e-18*meanY*meanY {
		l.R2 = max(0, 1-unexplained/total)
		if !math.IsInf(l.sxx, 1) {
			l.P = 0
			if t := math.Abs(l.B) * math.Sqrt(l.sxx) / l.sigma; !math.IsInf(t, 1) {
				l.P = 2 * l.students().CDF(-t)
			}
		}
	}
	return l
}

func (l Line) students() distuv.StudentsT {
	return distuv.StudentsT{Sigma: 1, Nu: float64(l.freedom)}
}

// At is the prediction for x. It is never negative.
func (l Line) At(x float64) float64 { return max(0, l.A+l.B*x) }

// Errors are the standard errors of a prediction at x: the scatter of one new point about the true
// line, and the doubt about the line itself. Both are NaN if the points are too few.
func (l Line) Errors(x float64) (scatter, doubt float64) {
	return l.sigma, l.sigma * math.Sqrt(1/l.points+(x-l.pivot)*(x-l.pivot)/l.sxx)
}

// Interval is where a new point at x falls with the given probability. Both ends are NaN if the
// points are too few.
func (l Line) Interval(x, level float64) (low, high float64) {
	if l.freedom < 1 {
		return math.NaN(), math.NaN()
	}
	half := l.students().Quantile((1+level)/2) * math.Hypot(l.Errors(x))
	return max(0, l.A+l.B*x-half), max(0, l.A+l.B*x+half)
}
