package probe

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/tierwise/tierwise/internal/run/energy"
	"github.com/tierwise/tierwise/platform"
)

func TestPowerIsFittedToABatterysDraw(t *testing.T) {
	linear := func(cores int) int { return 5 + 3*cores }
	transfers := []meteredPeriod{
		{energy.Reading{Joules: 6, Source: energy.Battery}, 1},
		{energy.Reading{Joules: 30, Source: energy.Battery}, 3},
		{energy.Reading{Joules: 50, Source: energy.Battery}, 0.1},
		{energy.Reading{Joules: 1, Source: energy.RAPL}, 2},
	}
	for _, c := range []struct {
		name  string
		cores float64
		// watts is 0 while the charger is plugged in.
		watts          func(cores int) int
		transfers      []meteredPeriod
		settings, says string
	}{
		{"all measured", 8, linear, transfers, "5W 29W 9W", "battery, which covers the whole machine. " +
			"By cores in use: 5W at 0, 11W at 2, 17W at 4, 23W at 6, 29W at 8."},
		{"half a core", 0.5, linear, nil, "5W 6.5W 7W", "no transfer"},
		{"no cores", 0, linear, nil, "5W 5W 7W", "5W at 0."},
		{"no rise", 2, func(cores int) int { return 9 - cores }, nil, "", "did not rise"},
		{"plugged in meanwhile", 2, func(cores int) int { return 2 - cores }, nil, "", "leave the charger"},
		{"no meter", 2, func(int) int { return 0 }, nil, "", "RAPL, which usually needs root"},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			t.Setenv("TIERWISE_SYSFS", root)
			battery := filepath.Join(root, "class", "power_supply", "BAT0")
			if err := os.MkdirAll(battery, 0o700); err != nil {
				t.Fatal(err)
			}
			load := func(cores int, during func()) {
				status := "Discharging"
				if c.watts(cores) == 0 {
					status = "Charging"
				}
				microwatts := fmt.Sprint(c.watts(cores) * 1e6)
				files := map[string]string{"type": "Battery", "status": status, "power_now": microwatts}
				for name, value := range files {
					if err := os.WriteFile(filepath.Join(battery, name), []byte(value), 0o600); err != nil {
						t.Error(err)
					}
				}
				during()
			}
			p := &platform.Platform{Sites: []platform.Site{platform.NewSite("laptop", platform.Device)}}
			p.Sites[0].Power = platform.Power{Idle: 1, Busy: 1, Transfer: 3}
			pr := &prober{Options: Options{Progress: func(string) {}}, device: &p.Sites[0], transfers: c.transfers}
			synctest.Test(t, func(t *testing.T) { load(0, func() { pr.measurePower(t.Context(), c.cores, load) }) })

			var values []string
			for _, s := range pr.Settings(p, nil, func(string, string) bool { return true }) {
				values = append(values, s.Value)
			}
			var text strings.Builder
			err := pr.WriteText(&text, nil)
			if err != nil || strings.Join(values, " ") != c.settings || !strings.Contains(text.String(), c.says) {
				t.Errorf("got %v, %v and %s", values, err, &text)
			}
		})
	}
}
