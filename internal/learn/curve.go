package learn

import (
	"math"

	"github.com/tierwise/tierwise/internal/learn/regress"
	"github.com/tierwise/tierwise/internal/learn/sample"
)

// Curve is a line over input bytes, with the points behind it.
type Curve struct {
	regress.Line
	Points      []regress.Point
	least, most float64
	// sure means that the slope is more than noise, and so may be followed far past the points.
	sure bool
}

// curveOf fits a quantity that some samples may lack. Without most input sizes, it is flat.
func curveOf(samples []*sample.Task, y func(*sample.Task) float64) Curve {
	var sized, all []regress.Point
	for _, s := range samples {
		if value := y(s); value != sample.Unknown {
			all = append(all, regress.Point{Y: value})
			if s.InputBytes != sample.Unknown {
				sized = append(sized, regress.Point{X: s.InputBytes, Y: value})
			}
		}
	}
	if 2*len(sized) < len(all) {
		c := fitCurve(all)
		c.most = math.Inf(1)
		return c
	}
	return fitCurve(sized)
}

func fitCurve(points []regress.Point) Curve {
	if len(points) == 0 {
		return Curve{}
	}
	c := Curve{Line: regress.Robust(points), Points: points, least: math.Inf(1)}
	for _, p := range points {
		c.least = min(c.least, p.X)
		c.most = max(c.most, p.X)
	}
	c.sure = c.P < 0.05 || c.N == 2 && c.Line.At(c.most) > 1.3*c.Line.At(c.least)
	return c
}

// At predicts for so many input bytes. Below the points it falls no faster than in proportion.
func (c *Curve) At(x float64) float64 {
	switch {
	case x < c.least:
		return max(c.Line.At(x), c.Line.At(c.least)*x/c.least)
	case !c.sure:
		x = min(x, 2*c.most)
	}
	return c.Line.At(x)
}

// extrapolationDoubt is the doubt that comes of predicting outside the points.
func (c *Curve) extrapolationDoubt(x float64) float64 {
	const smallest = 1000 // bytes, below which size is of no account
	within := min(max(x, c.least), c.most)
	distance := math.Abs(math.Log((x + smallest) / (within + smallest)))
	if c.sure {
		distance /= 4
	}
	return min(1, distance/2)
}
