# A mosaic of the tiles in raw/, with their backgrounds matched. Run prepare.sh first.
# Runtimes and sizes are hints for the first run, from 2MASS tiles of 512 by 1024 pixels.
tasks:
  project:
    each: &tiles {tile: {glob: raw/*.fits}}
    inputs: {image: "{tile}", region: region.hdr}
    outputs:
      image: "work/projected/{tile.name}"
      area: "work/projected/{tile.stem}_area.fits"
    output_size: 4.2MB
    run: mProjectPP {inputs.image} {outputs.image} {inputs.region}
    needs: mProjectPP
    runtime: 130ms

  catalogue:
    inputs: {from: project}
    outputs: work/images.tbl
    output_size: 3kB
    run: sh table.sh work/projected {outputs}
    tools: table.sh
    needs: mImgtbl
    runtime: 100ms

  overlaps:
    inputs: work/images.tbl
    outputs: work/pairs.csv
    output_size: 500B
    run: sh pairs.sh {inputs} > {outputs}
    tools: pairs.sh
    needs: mOverlaps
    runtime: 20ms

  # Has a task for each row that overlaps writes, so it is planned once that has ended.
  # Fits a plane to the difference between two tiles where they overlap.
  fit:
    each: {pair: {csv: work/pairs.csv}}
    inputs:
      images: ["work/projected/{pair.plus}.fits", "work/projected/{pair.minus}.fits"]
      areas: ["work/projected/{pair.plus}_area.fits", "work/projected/{pair.minus}_area.fits"]
      region: region.hdr
    outputs: "work/planes/{pair.numbers}.txt"
    output_size: 300B
    run: sh fit.sh {pair.numbers} {inputs.images} {inputs.region} > {outputs}
    tools: fit.sh
    needs: [mDiff, mFitplane]
    runtime: 50ms

  model:
    inputs: {images: work/images.tbl, planes: {from: fit}}
    outputs: work/corrections.tbl
    output_size: 1kB
    run: |
      xargs cat < {inputs.planes.listfile} | awk -f planes.awk > planes.tbl &&
      mBgModel -i 100000 {inputs.images} planes.tbl {outputs}
    tools: planes.awk
    needs: mBgModel
    runtime: 300ms

  correct:
    each: *tiles
    inputs:
      - "work/projected/{tile.name}"
      - "work/projected/{tile.stem}_area.fits"
      - work/images.tbl
      - work/corrections.tbl
    outputs: ["work/corrected/{tile.name}", "work/corrected/{tile.stem}_area.fits"]
    output_size: 4.2MB
    # mBackground looks the tile up in the table by its bare name.
    run: cd work/projected && mBackground -t {tile.name} ../corrected/{tile.name} ../images.tbl ../corrections.tbl
    needs: mBackground
    runtime: 140ms

  add:
    inputs: {tiles: {from: correct}, region: region.hdr}
    outputs: mosaic.fits
    output_size: 16.5MB
    run: sh table.sh work/corrected images.tbl && mAdd -e -p work/corrected images.tbl {inputs.region} {outputs}
    tools: table.sh
    needs: [mImgtbl, mAdd]
    runtime: 300ms

  view:
    inputs: mosaic.fits
    outputs: mosaic.png
    output_size: 2MB
    run: mViewer -ct 1 -gray {inputs} -1s max gaussian -png {outputs}
    needs: mViewer
    runtime: 300ms

results: [mosaic.fits, mosaic.png]
