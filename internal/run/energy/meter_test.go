package energy

import (
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// write takes lines of a device's folder followed by its values, as in "powercap/x name=dram".
func write(t *testing.T, root, lines string) {
	t.Helper()
	for line := range strings.Lines(lines) {
		words := strings.Fields(line)
		dir := filepath.Join(root, "class", words[0])
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		for _, word := range words[1:] {
			name, value, _ := strings.Cut(word, "=")
			text := strings.Replace(value, "e6", "000000", 1) + "\n"
			if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestMeter(t *testing.T) {
	const (
		pkg     = "powercap/intel-rapl:0 "
		cpu     = pkg + "name=package-0 max_energy_range_uj=100e6 energy_uj=70e6\n"
		psys    = "powercap/intel-rapl:1 name=psys energy_uj="
		mmio    = "powercap/intel-rapl-mmio:0 name=package-0 energy_uj="
		bat     = "power_supply/BAT0 "
		battery = bat + "type=Battery status=Discharging power_now=10e6\npower_supply/AC type=Mains online=0\n"
		used    = pkg + "energy_uj=75e6\n"
	)
	// The first step is the tree at the start. Each of the others changes it halfway through a second.
	for _, c := range []struct {
		name  string
		steps []string
		want  Reading
	}{
		{"nothing", []string{"", ""}, Reading{}},
		{"wraps twice", []string{
			cpu, pkg + "energy_uj=10e6", pkg + "energy_uj=55e6", pkg + "energy_uj=95e6", pkg + "energy_uj=20e6",
		}, Reading{150, RAPL}},
		{"reset", []string{cpu, pkg + "energy_uj=60e6"}, Reading{}},
		{"nested zones", []string{
			cpu + mmio + "0\npowercap/intel-rapl:0:0 name=core energy_uj=0\n" +
				"powercap/intel-rapl:0:1 name=dram energy_uj=0\npowercap/intel-rapl:1 name=package-1 energy_uj=0",
			used + mmio + "5e6\npowercap/intel-rapl:0:0 energy_uj=4e6\n" +
				"powercap/intel-rapl:0:1 energy_uj=2e6\npowercap/intel-rapl:1 energy_uj=10e6",
		}, Reading{17, RAPL}},
		{"mmio alone", []string{mmio + "0", mmio + "3e6"}, Reading{3, RAPL}},
		{"psys", []string{cpu + psys + "0", used + psys + "9e6"}, Reading{9, RAPL}},
		{"frozen psys", []string{cpu + psys + "4", used}, Reading{5, RAPL}},
		{"one package unreadable", []string{cpu + "powercap/intel-rapl:1 name=package-1", used}, Reading{}},
		{"a failed poll", []string{cpu, pkg + "energy_uj=", used}, Reading{5, RAPL}},
		{"a failed last poll", []string{cpu, used, pkg + "energy_uj="}, Reading{}},
		{"battery before RAPL", []string{cpu + battery, used, bat + "power_now=20e6"}, Reading{25, Battery}},
		{"several batteries", []string{battery +
			"power_supply/BAT1 type=Battery status=Discharging current_now=-500000 voltage_now=12e6\n" +
			"power_supply/BAT2 type=Battery status=Full power_now=7e6\n" +
			"power_supply/mouse type=Battery scope=Device status=Charging", "", ""}, Reading{32, Battery}},
		{"charged meanwhile", []string{
			cpu + battery, used + bat + "status=Charging", bat + "status=Discharging",
		}, Reading{5, RAPL}},
		{"a weak charger appears", []string{battery, "", "power_supply/usb type=USB online=1"}, Reading{}},
	} {
		t.Run(c.name, func(t *testing.T) {
			root := t.TempDir()
			t.Setenv("TIERWISE_SYSFS", root)
			synctest.Test(t, func(t *testing.T) {
				write(t, root, c.steps[0])
				m := Start()
				for _, step := range c.steps[1:] {
					time.Sleep(time.Second / 2)
					write(t, root, step)
					time.Sleep(time.Second / 2)
				}
				for range 2 {
					got, ok := m.Stop()
					isClose := math.Abs(got.Joules-c.want.Joules) <= 1e-9
					if ok != (c.want != Reading{}) || got.Source != c.want.Source || !isClose {
						t.Errorf("got %v, %v; want %v", got, ok, c.want)
					}
					time.Sleep(time.Minute)
				}
			})
		})
	}
}
