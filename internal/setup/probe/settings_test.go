package probe

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tierwise/tierwise/platform"
)

func TestALinesRateGoesToTheEndThatLimitsIt(t *testing.T) {
	const mbit = 1e6 / 8
	p := &platform.Platform{Sites: []platform.Site{
		platform.NewSite("laptop", platform.Device),
		platform.NewSite("near", platform.VM),
		platform.NewSite("far", platform.VM),
		platform.NewSite("twin", platform.VM),
		platform.NewSite("trial", platform.VM),
		platform.NewSite("bucket", platform.Store),
	}}
	p.Site("trial").Reach.Local = true
	p.Site("twin").Down = 1 * mbit
	f := &Findings{Lines: []Line{
		{"laptop", "near", 20 * mbit}, {"laptop", "far", 5 * mbit},
		{"laptop", "twin", 19 * mbit}, {"laptop", "trial", 3000 * mbit},
		{"near", "laptop", 100 * mbit}, {"near", "bucket", 900 * mbit},
	}}
	for _, s := range p.Sites {
		f.Sites = append(f.Sites, &Site{Name: s.Name})
	}
	var got []string
	for _, s := range f.Settings(p, nil, func(string, string) bool { return false }) {
		got = append(got, fmt.Sprint(s.Site, " ", s.Key, " ", s.Value))
	}
	const want = "laptop up 20Mbit/s, laptop down 100Mbit/s, near up 900Mbit/s, " +
		"far down 5Mbit/s, twin down 19Mbit/s, trial down 3Gbit/s"
	if strings.Join(got, ", ") != want {
		t.Errorf("got %q, want %q", strings.Join(got, ", "), want)
	}
}

func TestRatesLeaveOutTheFixedTime(t *testing.T) {
	fixed, there, back, err := rates(func(bytes int64) (float64, float64, error) {
		return 0.2 + float64(bytes)/2.5e6, 0.1 + float64(bytes)/1e7, nil
	}, largestFile)
	got := fmt.Sprint(duration(fixed), " ", Rate(there), " ", Rate(back))
	if got != "200ms 20Mbit/s 80Mbit/s" || err != nil {
		t.Errorf("got %s, %v", got, err)
	}
}
