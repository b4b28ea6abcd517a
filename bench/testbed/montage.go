package testbed

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
)

// Tiles are 512 pixels of an arcsecond wide, or 0.142°, so at this spacing neighbours overlap.
const tileSpacing = 0.12

// Montage is that example on a square of synthetic tiles, as its own six make too short a run.
func Montage(side int, stated bool) Workload {
	w := Example("montage", stated)
	w.About += fmt.Sprintf(", %d synthetic tiles", side*side)
	copyExample := w.Write
	w.Write = func(ctx context.Context, dir string) error {
		if err := copyExample(ctx, dir); err != nil {
			return err
		}
		tiles := dir + ".tiles"
		return errors.Join(prepareMontage(ctx, dir, tiles, side), os.RemoveAll(tiles))
	}
	return w
}

func prepareMontage(ctx context.Context, dir, tiles string, side int) error {
	if err := os.Mkdir(tiles, 0o700); err != nil {
		return err
	}
	if err := writeLines(filepath.Join(tiles, "stars.tbl"), stars(side)...); err != nil {
		return err
	}
	for i := range side * side {
		header := tileHeader(150+tileSpacing*float64(i/side), 2+tileSpacing*float64(i%side))
		if err := writeLines(filepath.Join(tiles, "tile.hdr"), header...); err != nil {
			return err
		}
		sky := fmt.Sprint(10 + 3*i)
		image := fmt.Sprintf("sky-%02d.fits", i)
		err := runIn(ctx, tiles, "mMakeImg", "-n", "0.5", "-b", sky, sky, sky, sky,
			"-t", "stars.tbl", "mag", "3", "eq", "2000", "12", "mag", "gaussian", "tile.hdr", image)
		if err != nil {
			return err
		}
	}
	return runIn(ctx, dir, "sh", "prepare.sh", tiles)
}

func stars(side int) []string {
	random := rand.New(rand.NewPCG(1, 1))
	width := tileSpacing * float64(side+1)
	lines := []string{fmt.Sprintf("|%12s|%12s|%8s|", "ra", "dec", "mag")}
	for range 250 * side * side {
		ra := 150 - tileSpacing + width*random.Float64()
		dec := 2 - tileSpacing + width*random.Float64()
		magnitude := 12 - 7*random.Float64()*random.Float64()
		lines = append(lines, fmt.Sprintf(" %12.6f %12.6f %8.2f ", ra, dec, magnitude))
	}
	return lines
}

func tileHeader(ra, dec float64) []string {
	return []string{
		"SIMPLE  = T", "BITPIX  = -64", "NAXIS   = 2", "NAXIS1  = 512", "NAXIS2  = 512",
		"CTYPE1  = 'RA---TAN'", "CTYPE2  = 'DEC--TAN'", "EQUINOX = 2000",
		fmt.Sprintf("CRVAL1  = %.2f", ra), fmt.Sprintf("CRVAL2  = %.2f", dec), "CRPIX1  = 256.5", "CRPIX2  = 256.5",
		"CDELT1  = -0.000277778", "CDELT2  = 0.000277778", "CROTA2  = 0", "END",
	}
}

func runIn(ctx context.Context, dir, program string, args ...string) error {
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir = dir
	if said, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%v: %w: %s", cmd.Args, err, said)
	}
	return nil
}
