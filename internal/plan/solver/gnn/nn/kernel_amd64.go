package nn

import "golang.org/x/sys/cpu"

// The kernels do whole tiles or vectors. Each wrapper returns how many columns or values it has done.
const tileRows, tileCols, vector = 4, 16, 8

var hasAVX2 = cpu.X86.HasAVX2

// tile adds a product to 4 rows of 16 columns. Strides are in values.
//
//go:noescape
func tile(c *float32, cStride int, a *float32, rowStride, colStride int, b *float32, bStride, depth int)

//go:noescape
func addScaledVectors(sum, x *float32, count int, factor float32)

//go:noescape
func gateVectors(d, y *float32, count int)

func productFast(c Matrix[float32], a factor[float32], b Matrix[float32]) int {
	if !hasAVX2 || c.Rows == 0 || b.Rows == 0 {
		return 0
	}
	// The kernel checks no bounds, so these do.
	_ = c.Data[c.Rows*c.Cols-1]
	_ = a.data[(c.Rows-1)*a.rowStride+(b.Rows-1)*a.colStride]
	_ = b.Data[(b.Rows-1)*b.Cols+c.Cols-1]
	cols := c.Cols / tileCols * tileCols
	for i := 0; i < c.Rows; {
		rows := tileRows
		cStride := c.Cols
		aStride := a.rowStride
		if i+tileRows > c.Rows { // a last row is worked out four times over
			rows = 1
			cStride = 0
			aStride = 0
		}
		for j := 0; j < cols; j += tileCols {
			tile(&c.Data[i*c.Cols+j], cStride, &a.data[i*a.rowStride], aStride, a.colStride, &b.Data[j], b.Cols, b.Rows)
		}
		i += rows
	}
	return cols
}

func addScaledFast(sum []float32, factor float32, x []float32) int {
	if !hasAVX2 || len(x) < vector {
		return 0
	}
	addScaledVectors(&sum[0], &x[0], len(x)/vector, factor)
	return len(x) / vector * vector
}

func gateFast(d, y []float32) int {
	if !hasAVX2 || len(y) < vector {
		return 0
	}
	gateVectors(&d[0], &y[0], len(y)/vector)
	return len(y) / vector * vector
}
