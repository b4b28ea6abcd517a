//go:build !linux

package cpulimit

func bestMeans() means { return nil }
