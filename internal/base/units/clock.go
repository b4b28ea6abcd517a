package units

import (
	"fmt"
	"regexp"
	"strings"
	"time"
)

var (
	timesOfDay = []string{"15:04", "3:04pm", "3pm"}
	dates      = []string{"2006-01-02 15:04", "2006-01-02t15:04", "2006-01-02 15:04:05", "2006-01-02t15:04:05"}
	// ambiguousClock matches 1:30 and 02:00:00, which people also write for a length of time.
	ambiguousClock  = regexp.MustCompile(`^(\d:\d\d|\d+:\d\d:\d\d)$`)
	spaceBeforeHalf = regexp.MustCompile(`\s+([ap]m)$`)
)

// IsMoment reports whether a text is meant as a time on the clock, and not as a duration.
func IsMoment(text string) bool {
	text = strings.ToLower(strings.TrimSpace(text))
	return strings.Contains(text, ":") || strings.HasSuffix(text, "am") || strings.HasSuffix(text, "pm")
}

// ParseMoment reads a time of day, which is the next such time after now, or a date with a time. Both are in
// the time zone of now.
func ParseMoment(text string, now time.Time) (time.Time, error) {
	plain := spaceBeforeHalf.ReplaceAllString(strings.ToLower(strings.TrimSpace(text)), "$1")
	if ambiguousClock.MatchString(plain) {
		const cure = "write a time of day such as 09:30 or 1:30pm, or a duration such as 1h30m"
		return time.Time{}, fmt.Errorf("%q could be a time of day or a duration; %s", text, cure)
	}
	for _, layout := range timesOfDay {
		if clock, err := time.Parse(layout, plain); err == nil {
			return nextAt(clock, now), nil
		}
	}
	for _, layout := range dates {
		moment, err := time.ParseInLocation(layout, plain, now.Location())
		if err == nil && !moment.After(now) {
			return time.Time{}, fmt.Errorf("%q has passed; it is now %s", text, now.Format(dates[0]))
		}
		if err == nil {
			return moment, nil
		}
	}
	return time.Time{}, fmt.Errorf("%q is not a time; write one such as 17:30, 5pm or 2027-03-01 09:00", text)
}

// nextAt goes by the calendar, since a day need not have 24 hours.
func nextAt(clock, now time.Time) time.Time {
	on := func(day int) time.Time {
		return time.Date(now.Year(), now.Month(), day, clock.Hour(), clock.Minute(), 0, 0, now.Location())
	}
	if today := on(now.Day()); today.After(now) {
		return today
	}
	return on(now.Day() + 1)
}
