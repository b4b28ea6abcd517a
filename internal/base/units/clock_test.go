package units

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
)

func TestParseMoment(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	if err != nil {
		t.Fatal(err)
	}
	// The clocks go forward in the night that follows.
	now := time.Date(2027, 3, 27, 16, 0, 0, 0, berlin)
	for text, hours := range map[string]float64{
		"17:30": 1.5, "5:30 PM": 1.5, "5pm": 1, "16:00": 23, "09:00": 16, "12am": 8, "2027-03-27T18:00": 2,
	} {
		moment, err := ParseMoment(text, now)
		if !IsMoment(text) || err != nil || moment.Sub(now).Hours() != hours {
			t.Errorf("%q is in %v, %v", text, moment.Sub(now), err)
		}
	}
	for text, want := range map[string]string{
		"1:30": "or a duration", "02:00:00": "or a duration", "25:00": "not a time", "2027-03-27 15:00": "has passed",
	} {
		if _, err := ParseMoment(text, now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: %v", text, err)
		}
	}
	if IsMoment("20m") {
		t.Error("a duration is taken for a time of day")
	}
}
