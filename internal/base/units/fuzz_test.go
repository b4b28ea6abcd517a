package units

import (
	"math"
	"testing"
)

func FuzzQuantities(f *testing.F) {
	for _, seed := range []string{"1h30m", "2.5 GiB", "40Mbit/s", "1e308kWh", "$0.5", "350g/kWh"} {
		f.Add(seed)
	}
	parsers := []parser{
		ParseNumber, ParseMoney, ParseSeconds, ParseBytes, ParseRate, ParseJoules, ParseWatts, ParseCarbon,
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, parse := range parsers {
			if value, err := parse(text); err == nil && (!(value >= 0) || math.IsInf(value, 0)) {
				t.Errorf("%q gives %g", text, value)
			}
		}
	})
}
