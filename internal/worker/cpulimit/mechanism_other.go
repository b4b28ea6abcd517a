//go:build !linux

package cpulimit

func bestMechanism() mechanism { return nil }
