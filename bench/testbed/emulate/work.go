package main

import (
	"errors"
	"flag"
	"os"
	"slices"
	"strconv"

	"github.com/tierwise/tierwise/bench/testbed/filler"
	"github.com/tierwise/tierwise/workflow"
)

// work sleeps for as long as the site would compute, and then writes files.
func work(site string, args []string) error {
	flags := flag.NewFlagSet("work", flag.ContinueOnError)
	cores := flags.Float64("cores", 1, "how many cores the time assumes")
	if err := flags.Parse(args); err != nil {
		return err
	}
	seconds, err := strconv.ParseFloat(flags.Arg(0), 64)
	if err != nil || flags.NArg()%2 == 0 {
		return errors.New("usage: work [-cores N] SECONDS [FILE BYTES]")
	}
	if share, err := strconv.ParseFloat(os.Getenv(workflow.CoresVariable), 64); err == nil {
		seconds *= max(1, *cores/share)
	}
	c, err := startCore(site)
	if err != nil {
		return err
	}
	if err := c.await(seconds); err != nil {
		return err
	}
	for pair := range slices.Chunk(flags.Args()[1:], 2) {
		size, err := strconv.ParseInt(pair[1], 10, 64)
		if err != nil {
			return err
		}
		if err := filler.Write(".", pair[0], size); err != nil {
			return err
		}
	}
	return nil
}
