//go:build !linux && !darwin

package host

func memory() uint64 { return 0 }
