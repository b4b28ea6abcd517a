// Package nn holds the few parts of a graph neural network that the learned solver needs, each with
// its gradient. They work in float32, and in float64 so that tests can check the gradients closely.
package nn

import "slices"

// Float is the type of a network's numbers.
type Float interface{ float32 | float64 }

// Matrix holds its rows one after another.
type Matrix[F Float] struct {
	Rows, Cols int
	Data       []F
}

// Resize gives m a shape, and keeps its memory where that is enough. Its values are then arbitrary.
func (m *Matrix[F]) Resize(rows, cols int) {
	m.Rows = rows
	m.Cols = cols
	m.Data = slices.Grow(m.Data[:0], rows*cols)[:rows*cols]
}

// Zero is Resize with every value 0.
func (m *Matrix[F]) Zero(rows, cols int) {
	m.Resize(rows, cols)
	clear(m.Data)
}

// Row returns one row, not a copy.
func (m *Matrix[F]) Row(i int) []F { return m.Data[i*m.Cols : (i+1)*m.Cols] }

// Append adds a row.
func (m *Matrix[F]) Append(row ...F) {
	m.Rows++
	m.Cols = len(row)
	m.Data = append(m.Data, row...)
}

// From returns the rows from a given one on, not a copy.
func (m *Matrix[F]) From(row int) Matrix[F] {
	return Matrix[F]{m.Rows - row, m.Cols, m.Data[row*m.Cols:]}
}

// times rounds a product, so that no processor fuses it with an addition and rounds otherwise.
func times[F Float](a, b F) F {
	return F(a * b) //nolint:unconvert // the conversion is what forbids fusing
}

// AddScaled adds factor times x to the start of sum.
func AddScaled[F Float](sum []F, factor F, x []F) {
	if sum32, is := any(sum).([]float32); is {
		done := addScaledFast(sum32[:len(x)], float32(factor), any(x).([]float32))
		sum, x = sum[done:], x[done:]
	}
	for i, v := range x {
		sum[i] += times(factor, v)
	}
}

// Rectify sets each negative value to 0.
func Rectify[F Float](y []F) { Gate(y, y) }

// Gate sets d to 0 wherever y is not positive, which is the gradient of Rectify.
func Gate[F Float](d, y []F) {
	if d32, is := any(d).([]float32); is {
		done := gateFast(d32[:len(y)], any(y).([]float32))
		d, y = d[done:], y[done:]
	}
	for i, v := range y {
		if v <= 0 {
			d[i] = 0
		}
	}
}
