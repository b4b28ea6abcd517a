//go:build !amd64

package nn

// These do none of the work, and so leave it all to the portable code.

func productFast(Matrix[float32], factor[float32], Matrix[float32]) int { return 0 }

func addScaledFast([]float32, float32, []float32) int { return 0 }

func gateFast(_, _ []float32) int { return 0 }
