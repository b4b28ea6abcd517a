// Package host describes the machine that the program runs on.
package host

import (
	"runtime"

	"github.com/tierwise/tierwise/platform"
)

// Device returns this machine as a site, with its cores and, where it can be read, its memory.
func Device() platform.Site {
	s := platform.NewSite(string(platform.Device), platform.Device)
	s.Cores = float64(runtime.NumCPU())
	if bytes := memory(); bytes > 0 {
		s.Memory = float64(bytes)
	}
	return s
}
