package platform

const joulesInKWh = 3.6e6

// Grams is the CO2 that goes with so much of the device's energy. It is known only where the device
// states its Carbon.
func (p *Platform) Grams(joules float64) (grams float64, known bool) {
	device := p.Only(Device)
	if device == nil || device.Carbon == 0 {
		return 0, false
	}
	return joules / joulesInKWh * device.Carbon, true
}
