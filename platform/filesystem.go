package platform

import (
	"slices"
	"strconv"
)

// UnusedFilesystem returns a label that no site has: the given one, or that with a number after it.
func (p *Platform) UnusedFilesystem(label string) string {
	unused := label
	isUsed := func(s Site) bool { return s.Filesystem == unused }
	for n := 2; slices.ContainsFunc(p.Sites, isUsed); n++ {
		unused = label + "-" + strconv.Itoa(n)
	}
	return unused
}
