package units

import (
	"math"
	"strings"
	"testing"
)

type parser = func(string) (float64, error)

func TestParse(t *testing.T) {
	for _, c := range []struct {
		parse parser
		text  string
		want  float64
	}{
		{ParseSeconds, "90", 90}, {ParseSeconds, "90s", 90}, {ParseSeconds, "1.5h", 5400},
		{ParseSeconds, "1h30m", 5400}, {ParseSeconds, " 12 min 5 s ", 725}, {ParseSeconds, "15ms", 0.015},
		{ParseSeconds, "2 Days", 172800}, {ParseSeconds, "1e-3", 0.001},
		{ParseBytes, "500MB", 5e8}, {ParseBytes, "2GiB", 2 << 30}, {ParseBytes, "1.1 mb", 1.1e6},
		{ParseBytes, "512Mi", 512 << 20}, {ParseBytes, "0.5", 0.5}, {ParseBytes, "12 bytes", 12},
		{ParseBytes, "4G", 4 << 30}, {ParseBytes, "500 m", 500 << 20}, {ParseBytes, "1.5k", 1536},
		{ParseRate, "40Mbit/s", 5e6}, {ParseRate, "1 Gbps", 125e6}, {ParseRate, "5MB/s", 5e6},
		{ParseRate, "1KiB/s", 1024},
		{ParseJoules, "20Wh", 72000}, {ParseJoules, "1.2 KJ", 1200}, {ParseJoules, "5mWh", 18},
		{ParseWatts, "45w", 45}, {ParseWatts, "500mW", 0.5},
		{ParseMoney, "$0.50", 0.5}, {ParseNumber, "010", 10}, {ParseNumber, "1_000", 1000},
	} {
		if got, err := c.parse(c.text); err != nil || got != c.want {
			t.Errorf("%q gave %v, %v; want %v", c.text, got, err, c.want)
		}
	}
}

func TestRefusalsNameTheCause(t *testing.T) {
	for _, c := range []struct {
		parse       parser
		text, cause string
	}{
		{ParseBytes, "40Mb", "bits or bytes"}, {ParseBytes, "1,500", "comma"},
		{ParseBytes, "5s", "not a size"}, {ParseBytes, "1e308TB", "too large"}, {ParseBytes, "1 500", "not a size"},
		{ParseRate, "40Mb/s", "bits or bytes"}, {ParseRate, "40MB", "not a rate"},
		{ParseRate, "40M", "not a rate"},
		{ParseSeconds, "1,5h", "comma"}, {ParseSeconds, "1h30", "not a duration"},
		{ParseSeconds, "1:30", "not a duration"},
		{ParseSeconds, "5s5s", "not a duration"}, {ParseSeconds, "-1", "negative"},
		{ParseSeconds, "", "not a finite number"},
		{ParseNumber, ".inf", "not a finite number"}, {ParseNumber, "NaN", "not a finite number"},
		{ParseNumber, "0x10", "not a number"}, {ParseNumber, "1e999", "too large"},
		{ParseJoules, "3mwh", "unknown unit"}, {ParseWatts, "3Wh", "unknown unit"},
	} {
		if got, err := c.parse(c.text); err == nil || !strings.Contains(err.Error(), c.cause) {
			t.Errorf("%q gave %v, %v; want an error with %q", c.text, got, err, c.cause)
		}
	}
}

func TestFormat(t *testing.T) {
	for _, c := range [][2]string{
		{Seconds(0), "0 s"}, {Seconds(0.0123), "12.3 ms"}, {Seconds(0.42), "0.42 s"}, {Seconds(21.72), "21.7 s"},
		{Seconds(59.99), "1 min"}, {Seconds(725), "12 min 5 s"}, {Seconds(3599.7), "1 h"},
		{Seconds(10920), "3 h 2 min"},
		{Seconds(273600), "3 d 4 h"}, {Seconds(-2), "-2 s"}, {Seconds(math.Inf(1)), "unlimited"},
		{Bytes(270), "270 B"}, {Bytes(4150080), "4.15 MB"}, {Bytes(999999), "1 MB"},
		{Joules(402.1), "402 J"}, {Joules(1200), "1.2 kJ"}, {Joules(50400), "14 Wh"}, {Joules(7.2e6), "2 kWh"},
		{Money(0), "$0"}, {Money(0.00412), "$0.0041"}, {Money(0.0999), "$0.10"}, {Money(1.2), "$1.20"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
