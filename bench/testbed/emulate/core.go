package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// pollInterval is how soon a task notices a new speed.
const pollInterval = 50 * time.Millisecond

// core counts the seconds of work, at speed 1, that the site could have done since a task began.
type core struct {
	site        string
	speed, done float64
	counted     time.Time
}

func startCore(site string) (*core, error) {
	c := &core{site: site, counted: time.Now()}
	return c, c.advance()
}

// advance counts the time gone by at the old speed, and reads the new one.
func (c *core) advance() (err error) {
	now := time.Now()
	c.done += c.speed * now.Sub(c.counted).Seconds()
	c.counted = now
	c.speed, err = readPositive(filepath.Join(c.site, "speed"), c.speed)
	return err
}

// await returns once that much work is done.
func (c *core) await(seconds float64) error {
	for {
		if err := c.advance(); err != nil {
			return err
		}
		if c.done >= seconds {
			return nil
		}
		time.Sleep(min(pollInterval, time.Duration((seconds-c.done)/c.speed*float64(time.Second))))
	}
}

// readPositive keeps the last value, if there is one, while the file is empty: `echo >` leaves it so for a moment.
func readPositive(path string, last float64) (float64, error) {
	text, err := os.ReadFile(path)
	if err != nil || len(text) == 0 && last > 0 {
		return last, err
	}
	value, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64)
	if err != nil || !(value > 0) {
		return last, fmt.Errorf("%s holds %q, not a positive number", path, text)
	}
	return value, nil
}
