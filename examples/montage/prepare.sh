#!/bin/sh
# Usage: prepare.sh [FOLDER]
# Fills raw/ with the FITS tiles in FOLDER, plain or gzipped, or else with six synthetic ones. Then
# writes region.hdr, the mosaic's outline.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
fail() { echo "prepare.sh: $*" >&2; exit 1; }
# Montage reports on standard output, errors too.
quietly() { said=$("$@") || fail "$said"; }

command -v mImgtbl > /dev/null || fail "Montage is not on the PATH; on Debian, apt-get install montage"
[ ! -e "$here/raw" ] || fail "$here/raw exists; remove it to start again"
source=
[ $# -eq 0 ] || source=$(cd "$1" && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir raw

copy_tiles() {
    for tile in "$source"/*.fits "$source"/*.fits.gz; do
        [ -f "$tile" ] || continue
        gzip -cdf < "$tile" > "raw/$(basename "$tile" .gz)"
    done
    [ -n "$(ls raw)" ] || fail "$source holds no .fits or .fits.gz file"
}

# One star field, seen through tiles that each have a sky level of their own.
make_tiles() {
    awk 'BEGIN {
        srand(1)
        printf "|%12s|%12s|%8s|\n", "ra", "dec", "mag"
        for (i = 0; i < 1500; i++)
            printf " %12.6f %12.6f %8.2f \n", 149.9 + 0.45 * rand(), 1.9 + 0.32 * rand(), 12 - 7 * rand() ^ 4
    }' > stars.tbl
    sky=10
    for ra in 150.00 150.12 150.24; do
        for dec in 2.00 2.12; do
            printf '%-8s= %s\n' SIMPLE T BITPIX -64 NAXIS 2 NAXIS1 512 NAXIS2 512 \
                CTYPE1 "'RA---TAN'" CTYPE2 "'DEC--TAN'" EQUINOX 2000 CRVAL1 $ra CRVAL2 $dec \
                CRPIX1 256.5 CRPIX2 256.5 CDELT1 -0.000277778 CDELT2 0.000277778 CROTA2 0 > tile.hdr
            echo END >> tile.hdr
            quietly mMakeImg -n 0.5 -b $sky $sky $sky $sky -t stars.tbl mag 3 eq 2000 12 mag gaussian \
                tile.hdr "raw/sky-$ra-$dec.fits"
            sky=$((sky + 3))
        done
    done
}

if [ -n "$source" ]; then copy_tiles; else make_tiles; fi
quietly sh "$here/table.sh" raw raw.tbl
quietly mMakeHdr raw.tbl region.hdr
mv raw region.hdr "$here"
echo "Prepared $(ls "$here/raw" | grep -c .) tiles in $here/raw."
