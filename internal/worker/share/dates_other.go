//go:build !linux

package share

func datesShowEdits(string) bool { return true }
