// Package units reads quantities as people write them, and writes them short.
//
// Every parser takes a plain number as the base unit, and refuses what is negative, not finite or
// open to two readings. Its error quotes the text and says what to write instead.
package units

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"
)

// ParseNumber reads a number that has no unit.
func ParseNumber(text string) (float64, error) {
	const hint = "write a plain number, such as 2 or 0.5"
	n, unit, err := split(text, hint)
	if err == nil && unit != "" {
		return 0, fmt.Errorf("%q is not a number; %s", text, hint)
	}
	return n, err
}

// ParseMoney reads a number, with or without a dollar sign.
func ParseMoney(text string) (float64, error) {
	return ParseNumber(strings.TrimPrefix(strings.TrimSpace(text), "$"))
}

// ParseSeconds reads a duration such as 90s, 1.5h or 1h30m.
func ParseSeconds(text string) (float64, error) {
	const hint = "write a duration such as 250ms, 90s, 20m or 1h30m"
	total := 0.0
	rest := text
	previous := math.Inf(1) // Each unit must be smaller than the one before.
	for {
		n, tail, err := cutNumber(rest, text, hint)
		if err != nil {
			return 0, err
		}
		if tail == "" && rest == text {
			return n, nil
		}
		end := strings.IndexFunc(tail, func(r rune) bool { return !unicode.IsLetter(r) })
		if end < 0 {
			end = len(tail)
		}
		nanos := nanosecondsIn(tail[:end])
		if nanos == 0 || nanos >= previous {
			return 0, fmt.Errorf("%q is not a duration; %s", text, hint)
		}
		if nanos < 1e9 {
			total += n / (1e9 / nanos)
		} else {
			total += n * (nanos / 1e9)
		}
		rest = strings.TrimSpace(tail[end:])
		previous = nanos
		if rest == "" {
			return finite(total, text)
		}
	}
}

func nanosecondsIn(unit string) float64 {
	switch strings.ToLower(unit) {
	case "ns":
		return 1
	case "us", "µs", "μs":
		return 1e3
	case "ms":
		return 1e6
	case "s", "sec", "secs", "second", "seconds":
		return 1e9
	case "m", "min", "mins", "minute", "minutes":
		return 60e9
	case "h", "hr", "hrs", "hour", "hours":
		return 3600e9
	case "d", "day", "days":
		return 86400e9
	}
	return 0
}

// ParseBytes reads a size such as 500MB or 2GiB. A letter alone, as in 4G, counts in 1024s, as it does
// for Slurm, ls and du.
func ParseBytes(text string) (float64, error) {
	const hint = "write a size such as 800B, 500MB or 2GiB"
	n, unit, err := split(text, hint)
	if err != nil || unit == "" {
		return n, err
	}
	prefix, scale, base := cutPrefix(unit)
	switch lower := strings.ToLower(base); {
	case base == "b" && unit != strings.ToLower(unit):
		return 0, fmt.Errorf("%q could mean bits or bytes; for bytes write %g%sB", text, n, prefix)
	case base == "" && len(prefix) == 1:
		_, binary, _ := cutPrefix(prefix + "i")
		return finite(math.Round(n*binary), text)
	case lower == "" || lower == "b" || lower == "byte" || lower == "bytes":
		return finite(math.Round(n*scale), text)
	}
	return 0, fmt.Errorf("%q is not a size; %s", text, hint)
}

// ParseRate reads a bandwidth such as 40Mbit/s or 5MB/s, and returns bytes per second.
func ParseRate(text string) (float64, error) {
	const hint = "write a rate such as 40Mbit/s or 5MB/s"
	n, unit, err := split(text, hint)
	if err != nil || unit == "" {
		return n, err
	}
	prefix, scale, base := cutPrefix(strings.Join(strings.Fields(unit), ""))
	base = strings.Replace(base, "/sec", "/s", 1)
	switch lower := strings.ToLower(base); {
	case base == "bps" || lower == "bit/s" || lower == "bits/s":
		return finite(n*scale/8, text)
	case base == "Bps" || base == "B/s" || base == "B/S" || lower == "byte/s" || lower == "bytes/s":
		return finite(n*scale, text)
	case lower == "b/s" || lower == "bps":
		return 0, fmt.Errorf("%q could mean bits or bytes; write %g%sbit/s or %g%sB/s", text, n, prefix, n, prefix)
	}
	return 0, fmt.Errorf("%q is not a rate; %s", text, hint)
}

// cutPrefix takes k, Mi and the like off a unit of data.
func cutPrefix(unit string) (prefix string, scale float64, base string) {
	const prefixes = "KMGTP"
	power := strings.IndexRune(prefixes, unicode.ToUpper(rune(unit[0])))
	if power < 0 {
		return "", 1, unit
	}
	prefix = prefixes[power : power+1]
	if len(unit) > 1 && (unit[1] == 'i' || unit[1] == 'I') {
		return prefix + "i", math.Pow(1024, float64(power+1)), unit[2:]
	}
	return prefix, math.Pow(1000, float64(power+1)), unit[1:]
}

// unitScale says how many base units a unit is.
type unitScale struct {
	unit  string
	scale float64
}

var (
	energyUnits = []unitScale{
		{"J", 1}, {"joules", 1}, {"mJ", 1e-3}, {"kJ", 1e3}, {"MJ", 1e6},
		{"mWh", 3.6}, {"Wh", 3600}, {"kWh", 3.6e6}, {"MWh", 3.6e9},
	}
	powerUnits  = []unitScale{{"W", 1}, {"watt", 1}, {"watts", 1}, {"mW", 1e-3}, {"kW", 1e3}}
	carbonUnits = []unitScale{
		{"g/kWh", 1}, {"gCO2/kWh", 1}, {"gCO2e/kWh", 1}, {"gCO2eq/kWh", 1}, {"kg/kWh", 1e3}, {"kg/MWh", 1},
	}
)

// ParseJoules reads an energy such as 400J or 20Wh.
func ParseJoules(text string) (float64, error) {
	return parseScaled(text, energyUnits, "write an energy such as 400J, 1.2kJ or 20Wh")
}

// ParseWatts reads a power such as 45W.
func ParseWatts(text string) (float64, error) {
	return parseScaled(text, powerUnits, "write a power such as 500mW or 45W")
}

// ParseCarbon reads the CO2 in electricity, such as 350g/kWh, and returns grams per kWh.
func ParseCarbon(text string) (float64, error) {
	return parseScaled(text, carbonUnits, "write the CO2 in electricity, such as 350g/kWh or 0.35kg/kWh")
}

func parseScaled(text string, scales []unitScale, hint string) (float64, error) {
	n, unit, err := split(text, hint)
	if err != nil || unit == "" {
		return n, err
	}
	for _, f := range scales {
		// Letter case is free, except where it tells milli from mega.
		if unit == f.unit || strings.EqualFold(unit, f.unit) && !strings.EqualFold(unit[:1], "m") {
			return finite(n*f.scale, text)
		}
	}
	return 0, fmt.Errorf("%q has an unknown unit; %s", text, hint)
}

func split(text, hint string) (n float64, unit string, err error) { return cutNumber(text, text, hint) }

// cutNumber takes a decimal number off the front of s, which is part of whole.
func cutNumber(s, whole, hint string) (n float64, rest string, err error) {
	s = strings.TrimSpace(s)
	end := numberLength(s)
	if end+1 < len(s) && s[end] == ',' && isDigit(s[end+1]) {
		const advice = "write digits with at most a decimal point"
		return 0, "", fmt.Errorf("%q has a comma, which could mark thousands or decimals; %s", whole, advice)
	}
	n, err = strconv.ParseFloat(s[:end], 64)
	switch {
	case math.IsInf(n, 0):
		return 0, "", fmt.Errorf("%q is too large", whole)
	case err != nil:
		return 0, "", fmt.Errorf("%q is not a finite number; %s", whole, hint)
	case n < 0:
		return 0, "", fmt.Errorf("%q is negative; it must be 0 or more", whole)
	}
	return math.Abs(n), strings.TrimSpace(s[end:]), nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func numberLength(s string) int {
	afterSign := func(i int) int {
		if i < len(s) && (s[i] == '+' || s[i] == '-') {
			return i + 1
		}
		return i
	}
	i := afterSign(0)
	for i < len(s) && (isDigit(s[i]) || s[i] == '.' || s[i] == '_') {
		i++
	}
	if i < len(s) && (s[i] == 'e' || s[i] == 'E') {
		for j := afterSign(i + 1); j < len(s) && isDigit(s[j]); j++ {
			i = j + 1
		}
	}
	return i
}

func finite(n float64, text string) (float64, error) {
	if math.IsInf(n, 0) {
		return 0, fmt.Errorf("%q is too large", text)
	}
	return n, nil
}
