#!/bin/sh
# Usage: pairs.sh IMAGES.tbl
# Prints the tiles that overlap, as CSV: their numbers in the table, and their names.
set -eu
said=$(mOverlaps "$1" overlaps.tbl) || { echo "$said" >&2; exit 1; }
awk 'BEGIN { print "numbers,plus,minus" }
    !/^[|\\]/ { sub(/\.fits$/, "", $3); sub(/\.fits$/, "", $4); print $1 "-" $2 "," $3 "," $4 }' overlaps.tbl
