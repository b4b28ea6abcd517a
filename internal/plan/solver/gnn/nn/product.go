package nn

import (
	"runtime"
	"sync"
)

// factor is the left side of a product. Its strides let a matrix stand for its transpose.
type factor[F Float] struct {
	data                 []F
	rowStride, colStride int
}

// MulAdd adds a × b to c. Every element is summed in one order and rounded in one way, so the result
// is the same on any processor and any number of cores.
func MulAdd[F Float](c, a, b *Matrix[F]) { spread(*c, factor[F]{a.Data, a.Cols, 1}, *b) }

// MulAddTransposed adds aᵀ × b to c.
func MulAddTransposed[F Float](c, a, b *Matrix[F]) {
	const block = 256 // rows that stay in the cache together
	for from := 0; from < b.Rows; from += block {
		part := b.From(from)
		part.Rows = min(block, part.Rows)
		product(*c, factor[F]{a.Data[from*a.Cols:], 1, a.Cols}, part)
	}
}

// spread shares a large product's rows among the cores.
func spread[F Float](c Matrix[F], a factor[F], b Matrix[F]) {
	const leastShare = 1 << 22 // multiplications that are worth a goroutine
	shares := c.Rows * c.Cols * b.Rows / leastShare
	if shares < 2 {
		product(c, a, b)
		return
	}
	shares = min(shares, runtime.GOMAXPROCS(0), c.Rows)
	var all sync.WaitGroup
	for i := range shares {
		from := i * c.Rows / shares
		end := (i + 1) * c.Rows / shares
		rows := c.From(from)
		left := a
		right := b
		rows.Rows = end - from
		left.data = a.data[from*a.rowStride:]
		all.Go(func() { product(rows, left, right) })
	}
	all.Wait()
}

func product[F Float](c Matrix[F], a factor[F], b Matrix[F]) {
	done := 0
	if c32, is := any(c).(Matrix[float32]); is {
		done = productFast(c32, any(a).(factor[float32]), any(b).(Matrix[float32]))
	}
	portableProduct(c, a, b, done)
}

// portableProduct works out the columns from a given one on, four at a time while it can.
func portableProduct[F Float](c Matrix[F], a factor[F], b Matrix[F], from int) {
	for i := 0; i < c.Rows && from < c.Cols; i++ {
		row, j := c.Row(i), from
		for ; j+4 <= c.Cols; j += 4 {
			s0 := row[j]
			s1 := row[j+1]
			s2 := row[j+2]
			s3 := row[j+3]
			for k := range b.Rows {
				x := a.data[i*a.rowStride+k*a.colStride]
				y := (*[4]F)(b.Data[k*b.Cols+j:])
				s0 += times(x, y[0])
				s1 += times(x, y[1])
				s2 += times(x, y[2])
				s3 += times(x, y[3])
			}
			row[j], row[j+1], row[j+2], row[j+3] = s0, s1, s2, s3
		}
		for ; j < c.Cols; j++ {
			sum := row[j]
			for k := range b.Rows {
				sum += times(a.data[i*a.rowStride+k*a.colStride], b.Data[k*b.Cols+j])
			}
			row[j] = sum
		}
	}
}
