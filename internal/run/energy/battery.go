package energy

import (
	"math"
	"time"
)

// batteries integrates the draw on the machine's batteries, for as long as they alone feed it.
type batteries struct {
	root         string
	at           time.Time
	watts, total float64
	// void means that the batteries were not the only supply all along.
	void bool
}

func openBatteries(root string) []counter {
	watts, ok := discharge(root)
	if !ok {
		return nil
	}
	return []counter{&batteries{root: root, at: time.Now(), watts: watts}}
}

// discharge is the draw on all batteries, if they alone feed the machine. It lists the supplies each
// time, since a charger may appear only when it is plugged in.
func discharge(root string) (watts float64, ok bool) {
	for _, d := range devices(root, "power_supply") {
		if d.text("scope") == "Device" { // a mouse or a headset
			continue
		}
		if d.text("type") != "Battery" {
			if online := d.text("online"); online != "" && online != "0" {
				return 0, false
			}
			continue
		}
		switch d.text("status") {
		case "Charging":
			return 0, false
		case "Discharging":
			draw, known := d.draw()
			if !known {
				return 0, false
			}
			watts += draw
		}
	}
	return watts, watts > 0
}

// draw is one battery's power. Its sign is dropped, because drivers disagree on it.
func (d device) draw() (watts float64, ok bool) {
	if watts, ok := d.micros("power_now"); ok && watts != 0 {
		return math.Abs(watts), true
	}
	amperes, hasCurrent := d.micros("current_now")
	volts, hasVoltage := d.micros("voltage_now")
	if hasCurrent && hasVoltage {
		return math.Abs(amperes * volts), true
	}
	return 0, d.text("power_now") == "0"
}

func (b *batteries) poll() {
	if b.void {
		return
	}
	watts, ok := discharge(b.root)
	now := time.Now()
	b.total += (b.watts + watts) / 2 * now.Sub(b.at).Seconds()
	b.at = now
	b.watts = watts
	b.void = !ok
}

func (b *batteries) joules() float64 {
	if b.void {
		return 0
	}
	return b.total
}

func (*batteries) source() string { return Battery }
