package platform

import "strconv"

// Identical returns the setting of classic benchmarks: n one-core machines, named m0, m1 and so
// on, on an ideal network of bandwidth 1.
func Identical(n int) *Platform {
	p := &Platform{Network: Ideal, Sites: make([]Site, n)}
	for i := range p.Sites {
		s := NewSite("m"+strconv.Itoa(i), VM)
		s.Up = 1
		s.Down = 1
		s.Direct = true
		p.Sites[i] = s
	}
	return p
}
