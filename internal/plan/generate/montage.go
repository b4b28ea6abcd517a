package generate

import (
	"math"
	"slices"
)

const (
	// montageSingles is the tasks that a Montage has one of.
	montageSingles = 5
	// smallestMontage has two tiles and their overlap.
	smallestMontage = montageSingles + 2*2 + 1
)

// overlaps lists the given number of pairs of tiles on a square grid, the nearest first.
func overlaps(tiles, count int) (pairs [][2]int) {
	columns := int(math.Ceil(math.Sqrt(float64(tiles))))
	steps := []int{1, columns, columns + 1, columns - 1}
	for step := 2; step < min(tiles, 12); step++ {
		steps = append(steps, step)
	}
	for len(pairs) < count { // a tiny mosaic may have to fit a pair twice
		for i, step := range steps {
			if step <= 0 || slices.Index(steps, step) < i {
				continue
			}
			for tile := 0; tile+step < tiles && len(pairs) < count; tile++ {
				pairs = append(pairs, [2]int{tile, tile + step})
			}
		}
	}
	return pairs
}

// montage has the shape and proportions of the astronomy pipeline. Runtime is that of a projection,
// which is most of the work, and Size that of a projected tile.
func (g *generator) montage() {
	tiles := max(2, (g.Tasks-montageSingles)*2/9)
	step := func(kind string, seconds, bytes float64, inputs ...string) string {
		return g.task(kind, g.around(seconds*g.Runtime, 0.15), bytes, inputs...)
	}
	var projected, fits, corrected []string
	for range tiles {
		raw := g.input()
		*g.w.Files[len(g.w.Files)-1].Size = math.Round(g.Size / 5)
		projected = append(projected, step("mProject", 1, g.Size, raw))
	}
	for _, pair := range overlaps(tiles, g.Tasks-montageSingles-2*tiles) {
		fits = append(fits, step("mDiffFit", 0.01, 300, projected[pair[0]], projected[pair[1]]))
	}
	count := float64(tiles)
	table := step("mConcatFit", 0.002*count, 300*float64(len(fits)), fits...)
	corrections := step("mBgModel", 0.004*count, 100*count, table)
	for _, tile := range projected {
		corrected = append(corrected, step("mBackground", 0.03, g.Size, tile, corrections))
	}
	images := step("mImgtbl", 0.001*count, 500*count, corrected...)
	mosaic := step("mAdd", 0.003*count, 0.15*count*g.Size, append(corrected, images)...)
	step("mViewer", 0.004*count, 0.012*count*g.Size, mosaic)
}
